/* Loops over local arrays: a sieve, a histogram, and clipping polygons to planes. */
#define BENCH_NAME "arrays"
#include "bench.h"

#define ROUNDS 2400
#define MAX_POINTS 24

enum { FRONT, BACK };

int Primes_Below(int n) {
	char isPrime[16384];
	int i, j, count = 0;

	for (i = 0; i < n; i++)
		isPrime[i] = 1;
	for (i = 2; i < n; i++) {
		if (!isPrime[i])
			continue;
		count++;
		for (j = i + i; j < n; j += i)
			isPrime[j] = 0;
	}
	return count;
}

int Commonest(int seed, int draws) {
	int seen[256];
	int i, best = 0;

	for (i = 0; i < 256; i++)
		seen[i] = 0;
	for (i = 0; i < draws; i++) {
		seed = seed * 69069 + 1;
		seen[seed >> 20 & 255]++;
	}
	for (i = 1; i < 256; i++)
		if (seen[i] > seen[best])
			best = i;
	return best;
}

/* Keeps what lies in front of the plane, and returns how many points that has. */
int Polygon_Clip(vec3_t *out, vec3_t *in, int count, const vec3_t normal, float offset) {
	float distance[MAX_POINTS + 1], t;
	int side[MAX_POINTS + 1];
	int i, j, next, kept = 0;

	for (i = 0; i < count; i++) {
		distance[i] = V_DOT(in[i], normal) - offset;
		side[i] = distance[i] < 0.0f ? BACK : FRONT;
	}
	distance[count] = distance[0];
	side[count] = side[0];
	for (i = 0; i < count && kept < MAX_POINTS - 1; i++) {
		if (side[i] == FRONT) {
			V_COPY(out[kept], in[i]);
			kept++;
		}
		if (side[i] == side[i + 1])
			continue;
		next = i + 1 == count ? 0 : i + 1;
		t = distance[i] / (distance[i] - distance[i + 1]);
		for (j = 0; j < 3; j++)
			out[kept][j] = in[i][j] + t * (in[next][j] - in[i][j]);
		kept++;
	}
	return kept;
}

int Square_Chop(void) {
	vec3_t points[2][MAX_POINTS], normal;
	int i, count = 4;

	for (i = 0; i < 4; i++)
		V_SET(points[0][i], i & 2 ? -100.0f : 100.0f, (i + 1) & 2 ? -100.0f : 100.0f, 0.0f);
	for (i = 0; i < 12 && count; i++) {
		Rand_Vec(normal, 1.0f);
		count = Polygon_Clip(points[~i & 1], points[i & 1], count, normal, -50.0f);
	}
	return count;
}

void Bench_Run(void) {
	int round, i;

	for (round = 0; round < ROUNDS; round++) {
		Sum_Int(Primes_Below(16000 + round % 300));
		Sum_Int(Commonest(round, 10000));
		for (i = 0; i < 30; i++)
			Sum_Int(Square_Chop());
	}
}
