export Equal
code
proc Equal 8 0
file "text.c"
line 3
;1:#include "game.h"
;2:
;3:int Equal(const char *first, const char *second) {
ADDRGP4 $7
JUMPV
LABELV $6
line 4
;4:	while (*first && *first == *second) {
line 5
;5:		first++;
ADDRFP4 0
ADDRFP4 0
INDIRP4
CNSTI4 1
ADDP4
ASGNP4
line 6
;6:		second++;
ADDRFP4 4
ADDRFP4 4
INDIRP4
CNSTI4 1
ADDP4
ASGNP4
line 7
;7:	}
LABELV $7
line 4
ADDRLP4 0
ADDRFP4 0
INDIRP4
INDIRI1
CVII4 1
ASGNI4
ADDRLP4 0
INDIRI4
CNSTI4 0
EQI4 $9
ADDRLP4 0
INDIRI4
ADDRFP4 4
INDIRP4
INDIRI1
CVII4 1
EQI4 $6
LABELV $9
line 8
;8:	return *first == *second;
ADDRFP4 0
INDIRP4
INDIRI1
CVII4 1
ADDRFP4 4
INDIRP4
INDIRI1
CVII4 1
NEI4 $11
ADDRLP4 4
CNSTI4 1
ASGNI4
ADDRGP4 $12
JUMPV
LABELV $11
ADDRLP4 4
CNSTI4 0
ASGNI4
LABELV $12
ADDRLP4 4
INDIRI4
RETI4
LABELV $5
endproc Equal 8 0
proc InfoPart 12 0
line 12
;9:}
;10:
;11:/* Copies what follows one backslash, up to the next, and returns where it stopped. */
;12:static const char *InfoPart(const char *info, char *part, int size) {
line 13
;13:	if (*info)
ADDRFP4 0
INDIRP4
INDIRI1
CVII4 1
CNSTI4 0
EQI4 $19
line 14
;14:		info++;
ADDRFP4 0
ADDRFP4 0
INDIRP4
CNSTI4 1
ADDP4
ASGNP4
line 15
;15:	for (; *info && *info != '\\'; info++)
ADDRGP4 $19
JUMPV
LABELV $16
line 16
;16:		if (--size > 0)
ADDRLP4 0
ADDRFP4 8
INDIRI4
CNSTI4 1
SUBI4
ASGNI4
ADDRFP4 8
ADDRLP4 0
INDIRI4
ASGNI4
ADDRLP4 0
INDIRI4
CNSTI4 0
LEI4 $20
line 17
;17:			*part++ = *info;
ADDRLP4 4
ADDRFP4 4
INDIRP4
ASGNP4
ADDRFP4 4
ADDRLP4 4
INDIRP4
CNSTI4 1
ADDP4
ASGNP4
ADDRLP4 4
INDIRP4
ADDRFP4 0
INDIRP4
INDIRI1
ASGNI1
LABELV $20
LABELV $17
line 15
ADDRFP4 0
ADDRFP4 0
INDIRP4
CNSTI4 1
ADDP4
ASGNP4
LABELV $19
ADDRLP4 8
ADDRFP4 0
INDIRP4
INDIRI1
CVII4 1
ASGNI4
ADDRLP4 8
INDIRI4
CNSTI4 0
EQI4 $22
ADDRLP4 8
INDIRI4
CNSTI4 92
NEI4 $16
LABELV $22
line 18
;18:	*part = 0;
ADDRFP4 4
INDIRP4
CNSTI1 0
ASGNI1
line 19
;19:	return info;
ADDRFP4 0
INDIRP4
RETP4
LABELV $13
endproc InfoPart 12 0
export InfoValue
proc InfoValue 44 12
line 22
;20:}
;21:
;22:void InfoValue(const char *info, const char *key, char *value, int size) {
ADDRGP4 $25
JUMPV
LABELV $24
line 25
;23:	char found[32];
;24:
;25:	while (*info) {
line 26
;26:		info = InfoPart(info, found, sizeof found);
ADDRFP4 0
INDIRP4
ARGP4
ADDRLP4 0
ARGP4
CNSTI4 32
ARGI4
ADDRLP4 32
ADDRGP4 InfoPart
CALLP4
ASGNP4
ADDRFP4 0
ADDRLP4 32
INDIRP4
ASGNP4
line 27
;27:		info = InfoPart(info, value, size);
ADDRFP4 0
INDIRP4
ARGP4
ADDRFP4 8
INDIRP4
ARGP4
ADDRFP4 12
INDIRI4
ARGI4
ADDRLP4 36
ADDRGP4 InfoPart
CALLP4
ASGNP4
ADDRFP4 0
ADDRLP4 36
INDIRP4
ASGNP4
line 28
;28:		if (Equal(found, key))
ADDRLP4 0
ARGP4
ADDRFP4 4
INDIRP4
ARGP4
ADDRLP4 40
ADDRGP4 Equal
CALLI4
ASGNI4
ADDRLP4 40
INDIRI4
CNSTI4 0
EQI4 $27
line 29
;29:			return;
ADDRGP4 $23
JUMPV
LABELV $27
line 30
;30:	}
LABELV $25
line 25
ADDRFP4 0
INDIRP4
INDIRI1
CVII4 1
CNSTI4 0
NEI4 $24
line 31
;31:	*value = 0;
ADDRFP4 8
INDIRP4
CNSTI1 0
ASGNI1
line 32
;32:}
LABELV $23
endproc InfoValue 44 12
proc Append 12 0
line 34
;33:
;34:static char *Append(char *end, const char *text) {
ADDRGP4 $31
JUMPV
LABELV $30
line 36
;35:	while (*text)
;36:		*end++ = *text++;
ADDRLP4 0
ADDRFP4 0
INDIRP4
ASGNP4
ADDRLP4 8
CNSTI4 1
ASGNI4
ADDRFP4 0
ADDRLP4 0
INDIRP4
ADDRLP4 8
INDIRI4
ADDP4
ASGNP4
ADDRLP4 4
ADDRFP4 4
INDIRP4
ASGNP4
ADDRFP4 4
ADDRLP4 4
INDIRP4
ADDRLP4 8
INDIRI4
ADDP4
ASGNP4
ADDRLP4 0
INDIRP4
ADDRLP4 4
INDIRP4
INDIRI1
ASGNI1
LABELV $31
line 35
ADDRFP4 4
INDIRP4
INDIRI1
CVII4 1
CNSTI4 0
NEI4 $30
line 37
;37:	*end = 0;
ADDRFP4 0
INDIRP4
CNSTI1 0
ASGNI1
line 38
;38:	return end;
ADDRFP4 0
INDIRP4
RETP4
LABELV $29
endproc Append 12 0
bss
align 1
LABELV $34
skip 128
export Join
code
proc Join 8 8
line 41
;39:}
;40:
;41:const char *Join(const char *first, const char *second, const char *third) {
line 44
;42:	static char joined[128];
;43:
;44:	Append(Append(Append(joined, first), second), third);
ADDRGP4 $34
ARGP4
ADDRFP4 0
INDIRP4
ARGP4
ADDRLP4 0
ADDRGP4 Append
CALLP4
ASGNP4
ADDRLP4 0
INDIRP4
ARGP4
ADDRFP4 4
INDIRP4
ARGP4
ADDRLP4 4
ADDRGP4 Append
CALLP4
ASGNP4
ADDRLP4 4
INDIRP4
ARGP4
ADDRFP4 8
INDIRP4
ARGP4
ADDRGP4 Append
CALLP4
pop
line 45
;45:	return joined;
ADDRGP4 $34
RETP4
LABELV $33
endproc Join 8 8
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
