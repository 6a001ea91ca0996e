/* As much of the engine's interface as this mod needs. */

enum {
	GAME_INIT, GAME_SHUTDOWN, GAME_CLIENT_CONNECT, GAME_CLIENT_BEGIN,
	GAME_CLIENT_USERINFO_CHANGED, GAME_CLIENT_DISCONNECT, GAME_CLIENT_COMMAND,
	GAME_CLIENT_THINK, GAME_RUN_FRAME, GAME_CONSOLE_COMMAND
};

#define BUTTON_ATTACK 1
#define EF_FIRING 0x100
#define CS_PLAYERS 544

typedef struct {
	int serverTime, angles[3], buttons;
	unsigned char weapon;
	signed char forwardmove, rightmove, upmove;
} usercmd_t;

typedef struct {
	int commandTime, unused1[4];
	float origin[3], velocity[3];
	int unused2[15], eFlags, unused3[9], weapon, unused4;
	float viewangles[3];
	int unused5[21], persistant[16], unused6[39];
} playerState_t;

typedef struct {
	int unused[129];
} sharedEntity_t;

void trap_Print(const char *text);
void trap_Cvar_Set(const char *name, const char *value);
int trap_Cvar_VariableIntegerValue(const char *name);
void trap_Argv(int index, char *buffer, int size);
void trap_LocateGameData(sharedEntity_t *entities, int count, int entitySize,
	playerState_t *players, int playerSize);
void trap_SendServerCommand(int client, const char *text);
void trap_SetConfigstring(int index, const char *text);
void trap_GetUserinfo(int client, char *buffer, int size);
void trap_GetUsercmd(int client, usercmd_t *command);
float sin(float radians);
float cos(float radians);

/* text.c */
int Equal(const char *first, const char *second);
void InfoValue(const char *info, const char *key, char *value, int size);
const char *Join(const char *first, const char *second, const char *third);
