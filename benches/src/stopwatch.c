/* Preloaded into a client, to time a module from inside. The trap that gives the date ends in
 * `localtime`, and so starts a lap. The one that gives only the seconds calls `time`, and ends it. */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_LAPS = 1 << 16 };

static struct { long long start, end; } laps[MOST_LAPS];
static size_t count;

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

struct tm *localtime(const time_t *seconds) {
    static struct tm date;
    gmtime_r(seconds, &date);
    if (count < MOST_LAPS) laps[count].start = now();
    return &date;
}

time_t time(time_t *result) {
    if (count < MOST_LAPS && laps[count].start) laps[count++].end = now();
    struct timespec time;
    clock_gettime(CLOCK_REALTIME_COARSE, &time);
    if (result) *result = time.tv_sec;
    return time.tv_sec;
}

__attribute__((destructor)) static void save(void) {
    FILE *file = count ? fopen(getenv("QVM_STOPWATCH"), "w") : NULL;
    if (!file) return;
    for (size_t lap = 0; lap < count; lap++) fprintf(file, "%lld %lld\n", laps[lap].start, laps[lap].end);
    fclose(file);
}
