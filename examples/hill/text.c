#include "game.h"

int Equal(const char *first, const char *second) {
	while (*first && *first == *second) {
		first++;
		second++;
	}
	return *first == *second;
}

/* Copies what follows one backslash, up to the next, and returns where it stopped. */
static const char *InfoPart(const char *info, char *part, int size) {
	if (*info)
		info++;
	for (; *info && *info != '\\'; info++)
		if (--size > 0)
			*part++ = *info;
	*part = 0;
	return info;
}

void InfoValue(const char *info, const char *key, char *value, int size) {
	char found[32];

	while (*info) {
		info = InfoPart(info, found, sizeof found);
		info = InfoPart(info, value, size);
		if (Equal(found, key))
			return;
	}
	*value = 0;
}

static char *Append(char *end, const char *text) {
	while (*text)
		*end++ = *text++;
	*end = 0;
	return end;
}

const char *Join(const char *first, const char *second, const char *third) {
	static char joined[128];

	Append(Append(Append(joined, first), second), third);
	return joined;
}
