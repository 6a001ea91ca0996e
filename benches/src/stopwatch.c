/* Preloaded into a client, to time a module from inside. The trap that gives the date ends in
 * `localtime`, and so starts a lap. The one that gives only the seconds calls `time`, and ends it. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long long start;

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Each lap is written at once, as Quake3e exits without flushing anything. */
static void end_lap(void) {
    static int file = -1;
    long long end = now();
    if (file < 0) file = open(getenv("QVM_STOPWATCH"), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    dprintf(file, "%lld %lld\n", start, end);
    start = 0;
}

struct tm *localtime(const time_t *seconds) {
    static struct tm date;
    gmtime_r(seconds, &date);
    start = now();
    return &date;
}

time_t time(time_t *result) {
    if (start) end_lap();
    struct timespec time;
    clock_gettime(CLOCK_REALTIME_COARSE, &time);
    if (result) *result = time.tv_sec;
    return time.tv_sec;
}
