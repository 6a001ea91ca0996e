/* Preloaded into an engine, so that a match is the same in every run and on every VM. */

/* The bot library draws from the C library's generator, which the engine seeds at random. */
static unsigned long long state = 1;

void srand(unsigned seed) { (void)seed; }

int rand(void) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)(state >> 33);
}
