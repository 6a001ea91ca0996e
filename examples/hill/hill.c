/* King of the hill: each second near the centre of the map is a point. It has one bug. */

#include "game.h"

#define MAX_PLAYERS 8
#define HILL_RADIUS 100
#define SPEED 320

static sharedEntity_t entities[MAX_PLAYERS];
static playerState_t players[MAX_PLAYERS];
static char names[MAX_PLAYERS][32];
static int pointsToWin;
static int points[MAX_PLAYERS];

static void Init(void), Rename(int client), Command(int client), Think(int client);
static void RunFrame(int time);
static const char *Connect(int client);
static int ConsoleCommand(void);

int vmMain(int command, int argument) {
	switch (command) {
	case GAME_INIT: Init(); break;
	case GAME_CLIENT_CONNECT: return (int)Connect(argument);
	case GAME_CLIENT_USERINFO_CHANGED: Rename(argument); break;
	case GAME_CLIENT_DISCONNECT:
		names[argument][0] = 0;
		trap_SetConfigstring(CS_PLAYERS + argument, "");
		break;
	case GAME_CLIENT_COMMAND: Command(argument); break;
	case GAME_CLIENT_THINK: Think(argument); break;
	case GAME_RUN_FRAME: RunFrame(argument); break;
	case GAME_CONSOLE_COMMAND: return ConsoleCommand();
	}
	return 0;
}

static void Init(void) {
	trap_LocateGameData(entities, MAX_PLAYERS, sizeof entities[0], players, sizeof players[0]);
	pointsToWin = trap_Cvar_VariableIntegerValue("hill_points");
}

static const char *Connect(int client) {
	char info[1024], password[32];

	trap_GetUserinfo(client, info, sizeof info);
	InfoValue(info, "password", password, sizeof password);
	if (trap_Cvar_VariableIntegerValue("hill_private") && !Equal(password, "sesame"))
		return "This hill is private.";
	Rename(client);
	points[client] = 0;
	players[client].origin[0] = -500;
	trap_Print(Join(names[client], " has come", "\n"));
	return 0;
}

static void Rename(int client) {
	char info[1024];

	trap_GetUserinfo(client, info, sizeof info);
	InfoValue(info, "name", names[client], sizeof names[client]);
	trap_SetConfigstring(CS_PLAYERS + client, Join("n\\", names[client], ""));
}

static void Command(int client) {
	char word[32];

	trap_Argv(0, word, sizeof word);
	if (Equal(word, "taunt"))
		trap_SendServerCommand(-1, Join("print \"", names[client], " laughs\n\""));
	else
		trap_SendServerCommand(client, Join("print \"unknown command ", word, "\n\""));
}

static void Think(int client) {
	playerState_t *player = &players[client];
	usercmd_t input;
	float yaw, seconds, speed;

	trap_GetUsercmd(client, &input);
	seconds = (input.serverTime - player->commandTime) / 1000.0f;
	player->commandTime = input.serverTime;
	player->weapon = input.weapon;
	player->eFlags = input.buttons & BUTTON_ATTACK ? EF_FIRING : 0;
	player->viewangles[1] = input.angles[1] * (360.0f / 65536);
	yaw = player->viewangles[1] * (3.14159265f / 180);
	speed = SPEED * input.forwardmove / 127.0f;
	player->origin[0] += cos(yaw) * speed * seconds;
	player->origin[1] += sin(yaw) * speed * seconds;
}

static int IsOnHill(const float *origin) {
	return origin[0] * origin[0] + origin[1] * origin[1] < HILL_RADIUS * HILL_RADIUS;
}

static void NewRound(void) {
	int i;

	for (i = 0; i <= MAX_PLAYERS; i++)
		points[i] = 0;
	trap_Print("A new round begins\n");
}

static void RunFrame(int time) {
	int i;

	if (time % 1000 != 0)
		return;
	for (i = 0; i < MAX_PLAYERS; i++) {
		if (names[i][0] && IsOnHill(players[i].origin) && ++points[i] >= pointsToWin) {
			trap_Print(Join(names[i], " wins", "\n"));
			trap_Cvar_Set("hill_king", names[i]);
			NewRound();
		}
		players[i].persistant[0] = points[i];
	}
}

static int ConsoleCommand(void) {
	char word[32];

	trap_Argv(0, word, sizeof word);
	if (!Equal(word, "newround"))
		return 0;
	NewRound();
	return 1;
}
