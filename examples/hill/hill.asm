export vmMain
code
proc vmMain 12 8
file "hill.c"
line 20
;1:/* King of the hill: each second near the centre of the map is a point. It has one bug. */
;2:
;3:#include "game.h"
;4:
;5:#define MAX_PLAYERS 8
;6:#define HILL_RADIUS 100
;7:#define SPEED 320
;8:
;9:static sharedEntity_t entities[MAX_PLAYERS];
;10:static playerState_t players[MAX_PLAYERS];
;11:static char names[MAX_PLAYERS][32];
;12:static int pointsToWin;
;13:static int points[MAX_PLAYERS];
;14:
;15:static void Init(void), Rename(int client), Command(int client), Think(int client);
;16:static void RunFrame(int time);
;17:static const char *Connect(int client);
;18:static int ConsoleCommand(void);
;19:
;20:int vmMain(int command, int argument) {
line 21
;21:	switch (command) {
ADDRLP4 0
ADDRFP4 0
INDIRI4
ASGNI4
ADDRLP4 0
INDIRI4
CNSTI4 0
LTI4 $6
ADDRLP4 0
INDIRI4
CNSTI4 9
GTI4 $6
ADDRLP4 0
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 $17
ADDP4
INDIRP4
JUMPV
lit
align 4
LABELV $17
address $8
address $6
address $9
address $6
address $10
address $11
address $13
address $14
address $15
address $16
code
LABELV $8
line 22
;22:	case GAME_INIT: Init(); break;
ADDRGP4 Init
CALLV
pop
ADDRGP4 $7
JUMPV
LABELV $9
line 23
;23:	case GAME_CLIENT_CONNECT: return (int)Connect(argument);
ADDRFP4 4
INDIRI4
ARGI4
ADDRLP4 4
ADDRGP4 Connect
CALLP4
ASGNP4
ADDRLP4 4
INDIRP4
CVPU4 4
CVUI4 4
RETI4
ADDRGP4 $5
JUMPV
LABELV $10
line 24
;24:	case GAME_CLIENT_USERINFO_CHANGED: Rename(argument); break;
ADDRFP4 4
INDIRI4
ARGI4
ADDRGP4 Rename
CALLV
pop
ADDRGP4 $7
JUMPV
LABELV $11
line 26
;25:	case GAME_CLIENT_DISCONNECT:
;26:		names[argument][0] = 0;
ADDRFP4 4
INDIRI4
CNSTI4 5
LSHI4
ADDRGP4 names
ADDP4
CNSTI1 0
ASGNI1
line 27
;27:		trap_SetConfigstring(CS_PLAYERS + argument, "");
ADDRFP4 4
INDIRI4
CNSTI4 544
ADDI4
ARGI4
ADDRGP4 $12
ARGP4
ADDRGP4 trap_SetConfigstring
CALLV
pop
line 28
;28:		break;
ADDRGP4 $7
JUMPV
LABELV $13
line 29
;29:	case GAME_CLIENT_COMMAND: Command(argument); break;
ADDRFP4 4
INDIRI4
ARGI4
ADDRGP4 Command
CALLV
pop
ADDRGP4 $7
JUMPV
LABELV $14
line 30
;30:	case GAME_CLIENT_THINK: Think(argument); break;
ADDRFP4 4
INDIRI4
ARGI4
ADDRGP4 Think
CALLV
pop
ADDRGP4 $7
JUMPV
LABELV $15
line 31
;31:	case GAME_RUN_FRAME: RunFrame(argument); break;
ADDRFP4 4
INDIRI4
ARGI4
ADDRGP4 RunFrame
CALLV
pop
ADDRGP4 $7
JUMPV
LABELV $16
line 32
;32:	case GAME_CONSOLE_COMMAND: return ConsoleCommand();
ADDRLP4 8
ADDRGP4 ConsoleCommand
CALLI4
ASGNI4
ADDRLP4 8
INDIRI4
RETI4
ADDRGP4 $5
JUMPV
LABELV $6
LABELV $7
line 34
;33:	}
;34:	return 0;
CNSTI4 0
RETI4
LABELV $5
endproc vmMain 12 8
proc Init 4 20
line 37
;35:}
;36:
;37:static void Init(void) {
line 38
;38:	trap_LocateGameData(entities, MAX_PLAYERS, sizeof entities[0], players, sizeof players[0]);
ADDRGP4 entities
ARGP4
CNSTI4 8
ARGI4
CNSTI4 516
ARGI4
ADDRGP4 players
ARGP4
CNSTI4 468
ARGI4
ADDRGP4 trap_LocateGameData
CALLV
pop
line 39
;39:	pointsToWin = trap_Cvar_VariableIntegerValue("hill_points");
ADDRGP4 $19
ARGP4
ADDRLP4 0
ADDRGP4 trap_Cvar_VariableIntegerValue
CALLI4
ASGNI4
ADDRGP4 pointsToWin
ADDRLP4 0
INDIRI4
ASGNI4
line 40
;40:}
LABELV $18
endproc Init 4 20
proc Connect 1068 16
line 42
;41:
;42:static const char *Connect(int client) {
line 45
;43:	char info[1024], password[32];
;44:
;45:	trap_GetUserinfo(client, info, sizeof info);
ADDRFP4 0
INDIRI4
ARGI4
ADDRLP4 0
ARGP4
CNSTI4 1024
ARGI4
ADDRGP4 trap_GetUserinfo
CALLV
pop
line 46
;46:	InfoValue(info, "password", password, sizeof password);
ADDRLP4 0
ARGP4
ADDRGP4 $21
ARGP4
ADDRLP4 1024
ARGP4
CNSTI4 32
ARGI4
ADDRGP4 InfoValue
CALLV
pop
line 47
;47:	if (trap_Cvar_VariableIntegerValue("hill_private") && !Equal(password, "sesame"))
ADDRGP4 $24
ARGP4
ADDRLP4 1056
ADDRGP4 trap_Cvar_VariableIntegerValue
CALLI4
ASGNI4
ADDRLP4 1056
INDIRI4
CNSTI4 0
EQI4 $22
ADDRLP4 1024
ARGP4
ADDRGP4 $25
ARGP4
ADDRLP4 1060
ADDRGP4 Equal
CALLI4
ASGNI4
ADDRLP4 1060
INDIRI4
CNSTI4 0
NEI4 $22
line 48
;48:		return "This hill is private.";
ADDRGP4 $26
RETP4
ADDRGP4 $20
JUMPV
LABELV $22
line 49
;49:	Rename(client);
ADDRFP4 0
INDIRI4
ARGI4
ADDRGP4 Rename
CALLV
pop
line 50
;50:	points[client] = 0;
ADDRFP4 0
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 points
ADDP4
CNSTI4 0
ASGNI4
line 51
;51:	players[client].origin[0] = -500;
CNSTI4 468
ADDRFP4 0
INDIRI4
MULI4
ADDRGP4 players+20
ADDP4
CNSTF4 3287941120
ASGNF4
line 52
;52:	trap_Print(Join(names[client], " has come", "\n"));
ADDRFP4 0
INDIRI4
CNSTI4 5
LSHI4
ADDRGP4 names
ADDP4
ARGP4
ADDRGP4 $28
ARGP4
ADDRGP4 $29
ARGP4
ADDRLP4 1064
ADDRGP4 Join
CALLP4
ASGNP4
ADDRLP4 1064
INDIRP4
ARGP4
ADDRGP4 trap_Print
CALLV
pop
line 53
;53:	return 0;
CNSTP4 0
RETP4
LABELV $20
endproc Connect 1068 16
proc Rename 1028 16
line 56
;54:}
;55:
;56:static void Rename(int client) {
line 59
;57:	char info[1024];
;58:
;59:	trap_GetUserinfo(client, info, sizeof info);
ADDRFP4 0
INDIRI4
ARGI4
ADDRLP4 0
ARGP4
CNSTI4 1024
ARGI4
ADDRGP4 trap_GetUserinfo
CALLV
pop
line 60
;60:	InfoValue(info, "name", names[client], sizeof names[client]);
ADDRLP4 0
ARGP4
ADDRGP4 $31
ARGP4
ADDRFP4 0
INDIRI4
CNSTI4 5
LSHI4
ADDRGP4 names
ADDP4
ARGP4
CNSTI4 32
ARGI4
ADDRGP4 InfoValue
CALLV
pop
line 61
;61:	trap_SetConfigstring(CS_PLAYERS + client, Join("n\\", names[client], ""));
ADDRGP4 $32
ARGP4
ADDRFP4 0
INDIRI4
CNSTI4 5
LSHI4
ADDRGP4 names
ADDP4
ARGP4
ADDRGP4 $12
ARGP4
ADDRLP4 1024
ADDRGP4 Join
CALLP4
ASGNP4
ADDRFP4 0
INDIRI4
CNSTI4 544
ADDI4
ARGI4
ADDRLP4 1024
INDIRP4
ARGP4
ADDRGP4 trap_SetConfigstring
CALLV
pop
line 62
;62:}
LABELV $30
endproc Rename 1028 16
proc Command 44 12
line 64
;63:
;64:static void Command(int client) {
line 67
;65:	char word[32];
;66:
;67:	trap_Argv(0, word, sizeof word);
CNSTI4 0
ARGI4
ADDRLP4 0
ARGP4
CNSTI4 32
ARGI4
ADDRGP4 trap_Argv
CALLV
pop
line 68
;68:	if (Equal(word, "taunt"))
ADDRLP4 0
ARGP4
ADDRGP4 $36
ARGP4
ADDRLP4 32
ADDRGP4 Equal
CALLI4
ASGNI4
ADDRLP4 32
INDIRI4
CNSTI4 0
EQI4 $34
line 69
;69:		trap_SendServerCommand(-1, Join("print \"", names[client], " laughs\n\""));
ADDRGP4 $37
ARGP4
ADDRFP4 0
INDIRI4
CNSTI4 5
LSHI4
ADDRGP4 names
ADDP4
ARGP4
ADDRGP4 $38
ARGP4
ADDRLP4 36
ADDRGP4 Join
CALLP4
ASGNP4
CNSTI4 -1
ARGI4
ADDRLP4 36
INDIRP4
ARGP4
ADDRGP4 trap_SendServerCommand
CALLV
pop
ADDRGP4 $35
JUMPV
LABELV $34
line 71
;70:	else
;71:		trap_SendServerCommand(client, Join("print \"unknown command ", word, "\n\""));
ADDRGP4 $39
ARGP4
ADDRLP4 0
ARGP4
ADDRGP4 $40
ARGP4
ADDRLP4 40
ADDRGP4 Join
CALLP4
ASGNP4
ADDRFP4 0
INDIRI4
ARGI4
ADDRLP4 40
INDIRP4
ARGP4
ADDRGP4 trap_SendServerCommand
CALLV
pop
LABELV $35
line 72
;72:}
LABELV $33
endproc Command 44 12
proc Think 60 8
line 74
;73:
;74:static void Think(int client) {
line 75
;75:	playerState_t *player = &players[client];
ADDRLP4 0
CNSTI4 468
ADDRFP4 0
INDIRI4
MULI4
ADDRGP4 players
ADDP4
ASGNP4
line 79
;76:	usercmd_t input;
;77:	float yaw, seconds, speed;
;78:
;79:	trap_GetUsercmd(client, &input);
ADDRFP4 0
INDIRI4
ARGI4
ADDRLP4 4
ARGP4
ADDRGP4 trap_GetUsercmd
CALLV
pop
line 80
;80:	seconds = (input.serverTime - player->commandTime) / 1000.0f;
ADDRLP4 32
ADDRLP4 4
INDIRI4
ADDRLP4 0
INDIRP4
INDIRI4
SUBI4
CVIF4 4
CNSTF4 1148846080
DIVF4
ASGNF4
line 81
;81:	player->commandTime = input.serverTime;
ADDRLP4 0
INDIRP4
ADDRLP4 4
INDIRI4
ASGNI4
line 82
;82:	player->weapon = input.weapon;
ADDRLP4 0
INDIRP4
CNSTI4 144
ADDP4
ADDRLP4 4+20
INDIRU1
CVUI4 1
ASGNI4
line 83
;83:	player->eFlags = input.buttons & BUTTON_ATTACK ? EF_FIRING : 0;
ADDRLP4 4+16
INDIRI4
CNSTI4 1
BANDI4
CNSTI4 0
EQI4 $45
ADDRLP4 40
CNSTI4 256
ASGNI4
ADDRGP4 $46
JUMPV
LABELV $45
ADDRLP4 40
CNSTI4 0
ASGNI4
LABELV $46
ADDRLP4 0
INDIRP4
CNSTI4 104
ADDP4
ADDRLP4 40
INDIRI4
ASGNI4
line 84
;84:	player->viewangles[1] = input.angles[1] * (360.0f / 65536);
ADDRLP4 0
INDIRP4
CNSTI4 156
ADDP4
CNSTF4 1001652224
ADDRLP4 4+4+4
INDIRI4
CVIF4 4
MULF4
ASGNF4
line 85
;85:	yaw = player->viewangles[1] * (3.14159265f / 180);
ADDRLP4 28
CNSTF4 1016003125
ADDRLP4 0
INDIRP4
CNSTI4 156
ADDP4
INDIRF4
MULF4
ASGNF4
line 86
;86:	speed = SPEED * input.forwardmove / 127.0f;
ADDRLP4 36
CNSTI4 320
ADDRLP4 4+21
INDIRI1
CVII4 1
MULI4
CVIF4 4
CNSTF4 1123942400
DIVF4
ASGNF4
line 87
;87:	player->origin[0] += cos(yaw) * speed * seconds;
ADDRLP4 28
INDIRF4
ARGF4
ADDRLP4 44
ADDRGP4 cos
CALLF4
ASGNF4
ADDRLP4 48
ADDRLP4 0
INDIRP4
CNSTI4 20
ADDP4
ASGNP4
ADDRLP4 48
INDIRP4
ADDRLP4 48
INDIRP4
INDIRF4
ADDRLP4 44
INDIRF4
ADDRLP4 36
INDIRF4
MULF4
ADDRLP4 32
INDIRF4
MULF4
ADDF4
ASGNF4
line 88
;88:	player->origin[1] += sin(yaw) * speed * seconds;
ADDRLP4 28
INDIRF4
ARGF4
ADDRLP4 52
ADDRGP4 sin
CALLF4
ASGNF4
ADDRLP4 56
ADDRLP4 0
INDIRP4
CNSTI4 24
ADDP4
ASGNP4
ADDRLP4 56
INDIRP4
ADDRLP4 56
INDIRP4
INDIRF4
ADDRLP4 52
INDIRF4
ADDRLP4 36
INDIRF4
MULF4
ADDRLP4 32
INDIRF4
MULF4
ADDF4
ASGNF4
line 89
;89:}
LABELV $41
endproc Think 60 8
proc IsOnHill 16 0
line 91
;90:
;91:static int IsOnHill(const float *origin) {
line 92
;92:	return origin[0] * origin[0] + origin[1] * origin[1] < HILL_RADIUS * HILL_RADIUS;
ADDRLP4 4
ADDRFP4 0
INDIRP4
ASGNP4
ADDRLP4 8
ADDRLP4 4
INDIRP4
INDIRF4
ASGNF4
ADDRLP4 12
ADDRLP4 4
INDIRP4
CNSTI4 4
ADDP4
INDIRF4
ASGNF4
ADDRLP4 8
INDIRF4
ADDRLP4 8
INDIRF4
MULF4
ADDRLP4 12
INDIRF4
ADDRLP4 12
INDIRF4
MULF4
ADDF4
CNSTF4 1176256512
GEF4 $52
ADDRLP4 0
CNSTI4 1
ASGNI4
ADDRGP4 $53
JUMPV
LABELV $52
ADDRLP4 0
CNSTI4 0
ASGNI4
LABELV $53
ADDRLP4 0
INDIRI4
RETI4
LABELV $50
endproc IsOnHill 16 0
proc NewRound 4 4
line 95
;93:}
;94:
;95:static void NewRound(void) {
line 98
;96:	int i;
;97:
;98:	for (i = 0; i <= MAX_PLAYERS; i++)
ADDRLP4 0
CNSTI4 0
ASGNI4
LABELV $55
line 99
;99:		points[i] = 0;
ADDRLP4 0
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 points
ADDP4
CNSTI4 0
ASGNI4
LABELV $56
line 98
ADDRLP4 0
ADDRLP4 0
INDIRI4
CNSTI4 1
ADDI4
ASGNI4
ADDRLP4 0
INDIRI4
CNSTI4 8
LEI4 $55
line 100
;100:	trap_Print("A new round begins\n");
ADDRGP4 $59
ARGP4
ADDRGP4 trap_Print
CALLV
pop
line 101
;101:}
LABELV $54
endproc NewRound 4 4
proc RunFrame 24 12
line 103
;102:
;103:static void RunFrame(int time) {
line 106
;104:	int i;
;105:
;106:	if (time % 1000 != 0)
ADDRFP4 0
INDIRI4
CNSTI4 1000
MODI4
CNSTI4 0
EQI4 $61
line 107
;107:		return;
ADDRGP4 $60
JUMPV
LABELV $61
line 108
;108:	for (i = 0; i < MAX_PLAYERS; i++) {
ADDRLP4 0
CNSTI4 0
ASGNI4
LABELV $63
line 109
;109:		if (names[i][0] && IsOnHill(players[i].origin) && ++points[i] >= pointsToWin) {
ADDRLP4 0
INDIRI4
CNSTI4 5
LSHI4
ADDRGP4 names
ADDP4
INDIRI1
CVII4 1
CNSTI4 0
EQI4 $67
CNSTI4 468
ADDRLP4 0
INDIRI4
MULI4
ADDRGP4 players+20
ADDP4
ARGP4
ADDRLP4 8
ADDRGP4 IsOnHill
CALLI4
ASGNI4
ADDRLP4 8
INDIRI4
CNSTI4 0
EQI4 $67
ADDRLP4 12
ADDRLP4 0
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 points
ADDP4
ASGNP4
ADDRLP4 16
ADDRLP4 12
INDIRP4
INDIRI4
CNSTI4 1
ADDI4
ASGNI4
ADDRLP4 12
INDIRP4
ADDRLP4 16
INDIRI4
ASGNI4
ADDRLP4 16
INDIRI4
ADDRGP4 pointsToWin
INDIRI4
LTI4 $67
line 110
;110:			trap_Print(Join(names[i], " wins", "\n"));
ADDRLP4 0
INDIRI4
CNSTI4 5
LSHI4
ADDRGP4 names
ADDP4
ARGP4
ADDRGP4 $70
ARGP4
ADDRGP4 $29
ARGP4
ADDRLP4 20
ADDRGP4 Join
CALLP4
ASGNP4
ADDRLP4 20
INDIRP4
ARGP4
ADDRGP4 trap_Print
CALLV
pop
line 111
;111:			trap_Cvar_Set("hill_king", names[i]);
ADDRGP4 $71
ARGP4
ADDRLP4 0
INDIRI4
CNSTI4 5
LSHI4
ADDRGP4 names
ADDP4
ARGP4
ADDRGP4 trap_Cvar_Set
CALLV
pop
line 112
;112:			NewRound();
ADDRGP4 NewRound
CALLV
pop
line 113
;113:		}
LABELV $67
line 114
;114:		players[i].persistant[0] = points[i];
CNSTI4 468
ADDRLP4 0
INDIRI4
MULI4
ADDRGP4 players+248
ADDP4
ADDRLP4 0
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 points
ADDP4
INDIRI4
ASGNI4
line 115
;115:	}
LABELV $64
line 108
ADDRLP4 0
ADDRLP4 0
INDIRI4
CNSTI4 1
ADDI4
ASGNI4
ADDRLP4 0
INDIRI4
CNSTI4 8
LTI4 $63
line 116
;116:}
LABELV $60
endproc RunFrame 24 12
proc ConsoleCommand 36 12
line 118
;117:
;118:static int ConsoleCommand(void) {
line 121
;119:	char word[32];
;120:
;121:	trap_Argv(0, word, sizeof word);
CNSTI4 0
ARGI4
ADDRLP4 0
ARGP4
CNSTI4 32
ARGI4
ADDRGP4 trap_Argv
CALLV
pop
line 122
;122:	if (!Equal(word, "newround"))
ADDRLP4 0
ARGP4
ADDRGP4 $76
ARGP4
ADDRLP4 32
ADDRGP4 Equal
CALLI4
ASGNI4
ADDRLP4 32
INDIRI4
CNSTI4 0
NEI4 $74
line 123
;123:		return 0;
CNSTI4 0
RETI4
ADDRGP4 $73
JUMPV
LABELV $74
line 124
;124:	NewRound();
ADDRGP4 NewRound
CALLV
pop
line 125
;125:	return 1;
CNSTI4 1
RETI4
LABELV $73
endproc ConsoleCommand 36 12
bss
align 4
LABELV points
skip 32
align 4
LABELV pointsToWin
skip 4
align 1
LABELV names
skip 256
align 4
LABELV players
skip 3744
align 4
LABELV entities
skip 4128
import Join
import InfoValue
import Equal
import cos
import sin
import trap_GetUsercmd
import trap_GetUserinfo
import trap_SetConfigstring
import trap_SendServerCommand
import trap_LocateGameData
import trap_Argv
import trap_Cvar_VariableIntegerValue
import trap_Cvar_Set
import trap_Print
lit
align 1
LABELV $76
byte 1 110
byte 1 101
byte 1 119
byte 1 114
byte 1 111
byte 1 117
byte 1 110
byte 1 100
byte 1 0
align 1
LABELV $71
byte 1 104
byte 1 105
byte 1 108
byte 1 108
byte 1 95
byte 1 107
byte 1 105
byte 1 110
byte 1 103
byte 1 0
align 1
LABELV $70
byte 1 32
byte 1 119
byte 1 105
byte 1 110
byte 1 115
byte 1 0
align 1
LABELV $59
byte 1 65
byte 1 32
byte 1 110
byte 1 101
byte 1 119
byte 1 32
byte 1 114
byte 1 111
byte 1 117
byte 1 110
byte 1 100
byte 1 32
byte 1 98
byte 1 101
byte 1 103
byte 1 105
byte 1 110
byte 1 115
byte 1 10
byte 1 0
align 1
LABELV $40
byte 1 10
byte 1 34
byte 1 0
align 1
LABELV $39
byte 1 112
byte 1 114
byte 1 105
byte 1 110
byte 1 116
byte 1 32
byte 1 34
byte 1 117
byte 1 110
byte 1 107
byte 1 110
byte 1 111
byte 1 119
byte 1 110
byte 1 32
byte 1 99
byte 1 111
byte 1 109
byte 1 109
byte 1 97
byte 1 110
byte 1 100
byte 1 32
byte 1 0
align 1
LABELV $38
byte 1 32
byte 1 108
byte 1 97
byte 1 117
byte 1 103
byte 1 104
byte 1 115
byte 1 10
byte 1 34
byte 1 0
align 1
LABELV $37
byte 1 112
byte 1 114
byte 1 105
byte 1 110
byte 1 116
byte 1 32
byte 1 34
byte 1 0
align 1
LABELV $36
byte 1 116
byte 1 97
byte 1 117
byte 1 110
byte 1 116
byte 1 0
align 1
LABELV $32
byte 1 110
byte 1 92
byte 1 0
align 1
LABELV $31
byte 1 110
byte 1 97
byte 1 109
byte 1 101
byte 1 0
align 1
LABELV $29
byte 1 10
byte 1 0
align 1
LABELV $28
byte 1 32
byte 1 104
byte 1 97
byte 1 115
byte 1 32
byte 1 99
byte 1 111
byte 1 109
byte 1 101
byte 1 0
align 1
LABELV $26
byte 1 84
byte 1 104
byte 1 105
byte 1 115
byte 1 32
byte 1 104
byte 1 105
byte 1 108
byte 1 108
byte 1 32
byte 1 105
byte 1 115
byte 1 32
byte 1 112
byte 1 114
byte 1 105
byte 1 118
byte 1 97
byte 1 116
byte 1 101
byte 1 46
byte 1 0
align 1
LABELV $25
byte 1 115
byte 1 101
byte 1 115
byte 1 97
byte 1 109
byte 1 101
byte 1 0
align 1
LABELV $24
byte 1 104
byte 1 105
byte 1 108
byte 1 108
byte 1 95
byte 1 112
byte 1 114
byte 1 105
byte 1 118
byte 1 97
byte 1 116
byte 1 101
byte 1 0
align 1
LABELV $21
byte 1 112
byte 1 97
byte 1 115
byte 1 115
byte 1 119
byte 1 111
byte 1 114
byte 1 100
byte 1 0
align 1
LABELV $19
byte 1 104
byte 1 105
byte 1 108
byte 1 108
byte 1 95
byte 1 112
byte 1 111
byte 1 105
byte 1 110
byte 1 116
byte 1 115
byte 1 0
align 1
LABELV $12
byte 1 0
