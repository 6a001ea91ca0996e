/* Preloaded into an engine that spins while it waits for the next frame. This clock gains a
 * millisecond whenever it is read, so the frame is always due. */

#include <sys/time.h>

int gettimeofday(struct timeval *time, void *zone) {
    static long long milliseconds = 1000000000000LL;
    (void)zone;
    milliseconds++;
    time->tv_sec = milliseconds / 1000;
    time->tv_usec = milliseconds % 1000 * 1000;
    return 0;
}
