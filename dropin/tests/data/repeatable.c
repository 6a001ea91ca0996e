/* Preloaded into an engine, so that a match is the same in every run and on every VM. */

#include <math.h>

/* The bot library draws from the C library's generator, which the engine seeds at random. */
static unsigned long long state = 1;

void srand(unsigned seed) { (void)seed; }

int rand(void) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)(state >> 33);
}

/* Debian's build serves the sine and cosine traps in single precision, which can be one bit off
 * the rounded double that the engine's source asks for. `volatile` keeps the double. */
float sinf(float x) {
    volatile double wide = x;
    return (float)sin(wide);
}

float cosf(float x) {
    volatile double wide = x;
    return (float)cos(wide);
}
