/* One function of about 70,000 instructions. */
#define BENCH_NAME "huge"
#include "bench.h"

#define ROUNDS 3600
#define STEPS STEPS_256(0) STEPS_256(256) STEPS_256(512) STEPS_256(768) STEPS_64(1024) STEPS_64(1088) STEPS_16(1152) STEPS_16(1168) STEPS_16(1184)
#include "long.h"
