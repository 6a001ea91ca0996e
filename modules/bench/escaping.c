/* Hot loops in functions that also pass the address of one local to a call. */
#define BENCH_NAME "escaping"
#include "bench.h"

#define ROUNDS 12000
#define SAMPLES 4096

int samples[SAMPLES];
float weights[SAMPLES];

int Seed_Next(int *seed) {
	*seed = *seed * 69069 + 1;
	return *seed >> 16;
}

void Mix(int seed, int count) {
	int a = Seed_Next(&seed), b = Seed_Next(&seed), c = 3, d = 4;
	int i;

	for (i = 0; i < count; i++) {
		a += samples[i & (SAMPLES - 1)];
		b ^= a >> 3;
		c += b & 0xff;
		d -= c ^ i;
	}
	Sum_Int(a + b + c + d + Seed_Next(&seed));
}

void Spread(const float *weight, int count, int seed) {
	float low = 1000.0f, high = -1000.0f, total = 0.0f;
	int above = Seed_Next(&seed) & 1;

	for (; count > 0; count--, weight++) {
		if (*weight < low)
			low = *weight;
		if (*weight > high)
			high = *weight;
		above += *weight > 0.9f;
		total += *weight;
	}
	Sum_Float(high - low + total);
	Sum_Int(above);
}

void Bench_Run(void) {
	int round, i;

	for (i = 0; i < SAMPLES; i++) {
		samples[i] = Rand_Bits();
		weights[i] = Rand_Signed();
	}
	for (round = 0; round < ROUNDS; round++) {
		Mix(round, 12000 + Rand_Below(100));
		Spread(weights + round % 3000, 1000, round);
	}
}
