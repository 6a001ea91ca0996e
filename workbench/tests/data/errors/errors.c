/* Command 0 is valid, and 30 never ends. Each other makes an error on the line with its number. */

typedef struct Player { int number, health; char name[8]; struct Player *enemy; } Player;
typedef struct { unsigned is_red : 1, score : 9; } Bits;

void print(const char *);
void command_word(int, char *, int);
void copy(void *, const void *, int);
void fill(void *, int, int);
int point_contents(float *, int);

extern int scores[10], after_scores;
extern char motto[], short_word[16];
extern const int limits[2];
int sum(int *numbers, int count);
int *dangling(void);
int descend(int depth);

char *greetings[] = {"hello", "goodbye"};
int weights[] = {1, 2, 3, 4, 5, 6, 7, 8};
Player *nobody, players[2];

static int valid(int zero);
static int overrun_frame(int count);
static int unwritten(int command);

int vmMain(int command, int zero) {
    char *text = "constant";
    switch (command) {
    case 0: return valid(zero);
    case 1: return nobody->health;                       /* 1 */
    case 2: *(int *)nobody = 1; return 0;                /* 2 */
    case 3: return *(int *)(0x7000000 + zero);           /* 3 */
    case 4: return *dangling();                          /* 4 */
    case 5: return descend(0);
    case 6: text[zero] = 'C'; return 0;                  /* 6 */
    case 7: *greetings[1] = 'G'; return 0;               /* 7 */
    case 8: scores[zero + 10] = 1; return 0;             /* 8 */
    case 9: return sum(scores, 11);
    case 10: return overrun_frame(5);
    case 11: command_word(0, short_word, 64); return 0;  /* 11 */
    case 12: fill(scores, 0, 44); return 0;              /* 12 */
    case 13: return scores[zero - 1];                    /* 13 */
    case 15: return players[1].enemy->name[zero];        /* 15 */
    case 16: print((char *)nobody); return 0;            /* 16 */
    case 30: for (;;) zero++;
    }
    return unwritten(command);
}

static int overrun_frame(int count) {
    char letters[4];
    char *at = letters;
    while (count++ < 40) *at++ = 0;                      /* 10 */
    return 0;
}

static int unwritten(int command) {
    int never, half[2];
    float point[3];
    char text[4];
    Player player, twin;
    half[0] = point[0] = point[1] = text[1] = player.number = 0;
    twin = player;
    switch (command) {
    case 20: if (never + 1) return 1;                    /* 20 */
             return 0;
    case 21: return weights[half[1] & 7];                /* 21 */
    case 22: command_word(never, text, 4); return 0;     /* 22 */
    case 23: return point_contents(point, 0);            /* 23 */
    case 24: if (twin.health > 0) return 1;              /* 24 */
             return 0;
    case 25: if (sum(half, 2)) return 1;                 /* 25 */
    }
    return 0;
}

/* All that looks like one of the errors, and is not. */
static int valid(int zero) {
    Player player, twin;
    Bits bits;
    char word[8];
    int *end = scores + 10, one = zero + 1, total = 0;

    player.health = 100;
    twin = player;
    if (twin.health != 100) return -1;
    bits.is_red = 1;
    if (!bits.is_red) return -1;
    command_word(0, word, sizeof word);
    if (word[0] == '?') return -1;
    copy(word, "abc", 4);
    print(word);
    motto[zero] = 'M';
    motto[1] = 'y';
    short_word[zero] = 0;
    players[zero].name[zero] = 0;
    while (end > scores) *--end = 2;
    total += weights[one - 1] + weights[zero] + scores[one + 8];
    return total + sum(scores, 10) + limits[one];
}
