code
equ trap_Print -1
equ trap_Cvar_Set -6
equ trap_Cvar_VariableIntegerValue -7
equ trap_Argv -10
equ trap_LocateGameData -16
equ trap_SendServerCommand -18
equ trap_SetConfigstring -19
equ trap_GetUserinfo -21
equ trap_GetUsercmd -37
equ sin -104
equ cos -105
