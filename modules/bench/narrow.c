/* Locals of type char and short, and assignments under unpredictable conditions. */
#define BENCH_NAME "narrow"
#include "bench.h"

#define ROUNDS 1500
#define SAMPLES 2048

short samples[SAMPLES];
byte tile[4][4];

/* A 15-bit shift register with feedback, stepped once for each bit. */
short Scramble(short state, byte input) {
	byte bit;

	for (bit = 0; bit < 8; bit++) {
		if ((state ^ input) & 1)
			state = (state >> 1) ^ 0x6000;
		else
			state = state >> 1;
		input = input >> 1;
	}
	return state;
}

/* Follows the samples with a step that grows and shrinks. */
int Track(void) {
	short level = 0, step = 16, i, rises = 0;

	for (i = 0; i < SAMPLES; i++) {
		if (samples[i] > level) {
			level = level + step;
			rises++;
		} else
			level = level - step;
		step = 16 + (level & 63);
	}
	return level * 4096 + rises;
}

void Stir(byte key) {
	byte row, column;

	for (row = 0; row < 4; row++)
		for (column = 0; column < 4; column++)
			tile[row][column] += tile[column][row] ^ key;
}

void Bench_Run(void) {
	short state = 1;
	int round, i;

	for (round = 0; round < ROUNDS; round++) {
		for (i = 0; i < SAMPLES; i++) {
			state = Scramble(state, (samples[i] + i) & 255);
			samples[i] = (state >> 3) - 2048;
			Stir(state & 255);
		}
		Sum_Int(Track());
		Sum_Int(tile[round & 3][1]);
	}
}
