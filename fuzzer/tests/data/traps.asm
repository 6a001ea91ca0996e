code
equ trap_Argv -10
equ trap_SendServerCommand -18
equ trap_GetUserinfo -21
