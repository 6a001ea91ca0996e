/* Preloaded into Debian's ioq3ded, so that its own VM plays the match that ours does. */

#include <math.h>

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
