/* One function of about 27,000 instructions. */
#define BENCH_NAME "long"
#include "bench.h"

#define ROUNDS 12000
#define STEPS STEPS_256(0) STEPS_64(256) STEPS_64(320) STEPS_64(384) STEPS_16(448)
#include "long.h"
