/* One very long function, as macros and code generators make. Define STEPS and ROUNDS first. */

unsigned table[256];

#define STEP(n, p, q, r, s) \
	p += (q ^ (n)) + table[(r + (n)) & 255]; \
	s = (s << 5 | s >> 27) ^ p; \
	if ((q & 1023) == ((n) & 1023)) \
		table[(n) & 255] += r;
#define STEPS_4(n) \
	STEP(n, a, b, c, d) STEP(n + 1, e, f, g, h) STEP(n + 2, b, e, d, g) STEP(n + 3, f, a, h, c)
#define STEPS_16(n)  STEPS_4(n) STEPS_4(n + 4) STEPS_4(n + 8) STEPS_4(n + 12)
#define STEPS_64(n)  STEPS_16(n) STEPS_16(n + 16) STEPS_16(n + 32) STEPS_16(n + 48)
#define STEPS_256(n) STEPS_64(n) STEPS_64(n + 64) STEPS_64(n + 128) STEPS_64(n + 192)

unsigned Stir(unsigned seed, int turns) {
	unsigned a = seed, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8;

	while (turns--) {
		STEPS
	}
	return a + b + c + d + e + f + g + h;
}

void Bench_Run(void) {
	int round, i;

	for (i = 0; i < 256; i++)
		table[i] = Rand_Bits();
	for (round = 0; round < ROUNDS; round++)
		Sum_Int(Stir(round, 20));
}
