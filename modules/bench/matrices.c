/* Matrix products whose sums are kept in memory, in globals and behind pointers. */
#define BENCH_NAME "matrices"
#include "bench.h"

#define ROUNDS 150
#define MAX_SIDE 64

typedef int matrix_t[MAX_SIDE][MAX_SIDE];

float a[MAX_SIDE][MAX_SIDE], b[MAX_SIDE][MAX_SIDE], c[MAX_SIDE][MAX_SIDE];
matrix_t links, paths, longer;

void Multiply(int side) {
	int i, j, k;

	for (i = 0; i < side; i++) {
		for (j = 0; j < side; j++) {
			c[i][j] = 0.0f;
			for (k = 0; k < side; k++)
				c[i][j] += a[i][k] * b[k][j];
		}
	}
}

void Paths_Extend(matrix_t out, matrix_t left, matrix_t right, int side) {
	int i, j, k;

	for (i = 0; i < side; i++)
		for (j = 0; j < side; j++)
			for (k = 0; k < side; k++)
				out[i][j] += left[i][k] * right[k][j];
}

void Bench_Run(void) {
	int round, side, i, j;

	for (i = 0; i < MAX_SIDE; i++) {
		for (j = 0; j < MAX_SIDE; j++) {
			a[i][j] = Rand_Signed();
			b[i][j] = Rand_Signed();
			links[i][j] = paths[i][j] = Rand_Below(3);
		}
	}
	for (round = 0; round < ROUNDS; round++) {
		side = MAX_SIDE - round % 4;
		a[round & 31][round % 50] = Rand_Signed();
		Multiply(side);
		Paths_Extend(longer, paths, links, side);
		Paths_Extend(paths, longer, links, side);
		Sum_Float(c[round & 31][round % 60]);
		Sum_Int(paths[round % 60][round & 31]);
	}
}
