/* Preloaded into an engine, so that its bot library draws the same numbers in every run. */

static unsigned long long state = 1;

void srand(unsigned seed) { (void)seed; }

int rand(void) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)(state >> 33);
}
