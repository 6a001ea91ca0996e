/* The second file of errors.qvm. */

int scores[10], after_scores;
char motto[] = "my motto", short_word[16];
const int limits[2] = {10, 20};

int sum(int *numbers, int count) {
    int total = 0;
    while (count-- > 0)
        total += *numbers++;                             /* 9 */
    return total;
}

int *dangling(void) {
    int local = 1, *pointer = &local;
    return pointer;
}

int descend(int depth) {                                 /* 5 */
    char room[8000];
    room[0] = after_scores;
    return descend(depth + 1) + room[0];
}
