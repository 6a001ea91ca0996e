/* A game with five bugs, each behind something that a fuzzer must work out. */

void trap_Argv(int index, char *buffer, int size);
void trap_SendServerCommand(int client, const char *text);
void trap_GetUserinfo(int client, char *buffer, int size);

enum { GAME_CLIENT_USERINFO_CHANGED = 4, GAME_CLIENT_COMMAND = 6, GAME_RUN_FRAME = 8 };

static void Command(int client), Rename(int client);
static int isArmed, fuse, share;

/* A real game has tables enough that few addresses are also common numbers. */
int otherData[1100] = {1};

int vmMain(int command, int argument) {
	if (command == GAME_CLIENT_COMMAND)
		Command(argument);
	if (command == GAME_CLIENT_USERINFO_CHANGED)
		Rename(argument);
	/* A hang, a second after `arm now`. */
	if (command == GAME_RUN_FRAME && isArmed && ++fuse > 20)
		while (isArmed) {}
	return 0;
}

static int Equal(const char *a, const char *b) {
	while (*a && *a == *b)
		a++, b++;
	return *a == *b;
}

static int Number(const char *text) {
	int value = 0;
	while (*text >= '0' && *text <= '9')
		value = value * 10 + *text++ - '0';
	return value;
}

static const char *orders[] = {"attack", "defend", "follow", "rest", "flee", "hide"};

static void Order(int client, unsigned order) {
	/* One too many. */
	if (order > 6)
		trap_SendServerCommand(client, "no such order");
	else
		trap_SendServerCommand(-1, orders[order]);
}

static const char *colours[] = {"red", "green", "blue"};

static void Command(int client) {
	char name[64], word[64];

	trap_Argv(0, name, sizeof name);
	trap_Argv(1, word, sizeof word);
	if (Equal(name, "order"))
		Order(client, Number(word));
	if (Equal(name, "colour") && (unsigned)Number(word) < 3)
		trap_SendServerCommand(client, colours[Number(word)]);
	if (Equal(name, "arm") && Equal(word, "now"))
		isArmed = 1;
	/* A division by zero, for one number. */
	if (Equal(name, "split") && Number(word) > 0 && Number(word) == 7654321)
		share = 100 / (Number(word) - 7654321);
	/* A write through null, for a word that is no string of the module. */
	if (Equal(name, "code") && word[0] == 'K' && word[1] == '7' && word[2] == '!')
		*(int *)0 = 1;
}

static const char *InfoValue(const char *info, const char *key) {
	for (; *info; info++) {
		const char *a = info + 1, *b = key;
		while (*info == '\\' && *b && *a == *b)
			a++, b++;
		if (!*b && *a == '\\')
			return a + 1;
	}
	return "";
}

/* An overrun, for a long value. */
static void SetClan(const char *value) {
	char clan[40], *to = clan;
	while (*value && *value != '\\')
		*to++ = *value++;
}

static void Rename(int client) {
	static char info[1024];

	trap_GetUserinfo(client, info, sizeof info);
	SetClan(InfoValue(info, "clantag"));
}
