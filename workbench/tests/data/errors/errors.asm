data
export greetings
align 4
LABELV greetings
address $2
address $3
export weights
align 4
LABELV weights
byte 4 1
byte 4 2
byte 4 3
byte 4 4
byte 4 5
byte 4 6
byte 4 7
byte 4 8
export vmMain
code
proc vmMain 28 12
file "errors.c"
line 27
;1:/* Command 0 is valid, and 30 never ends. Each other makes an error on the line with its number. */
;2:
;3:typedef struct Player { int number, health; char name[8]; struct Player *enemy; } Player;
;4:typedef struct { unsigned is_red : 1, score : 9; } Bits;
;5:
;6:void print(const char *);
;7:void command_word(int, char *, int);
;8:void copy(void *, const void *, int);
;9:void fill(void *, int, int);
;10:int point_contents(float *, int);
;11:
;12:extern int scores[10], after_scores;
;13:extern char motto[], short_word[16];
;14:extern const int limits[2];
;15:int sum(int *numbers, int count);
;16:int *dangling(void);
;17:int descend(int depth);
;18:
;19:char *greetings[] = {"hello", "goodbye"};
;20:int weights[] = {1, 2, 3, 4, 5, 6, 7, 8};
;21:Player *nobody, players[2];
;22:
;23:static int valid(int zero);
;24:static int overrun_frame(int count);
;25:static int unwritten(int command);
;26:
;27:int vmMain(int command, int zero) {
line 28
;28:    char *text = "constant";
ADDRLP4 0
ADDRGP4 $5
ASGNP4
line 29
;29:    switch (command) {
ADDRLP4 4
ADDRFP4 0
INDIRI4
ASGNI4
ADDRLP4 4
INDIRI4
CNSTI4 0
LTI4 $6
ADDRLP4 4
INDIRI4
CNSTI4 30
GTI4 $6
ADDRLP4 4
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 $34
ADDP4
INDIRP4
JUMPV
lit
align 4
LABELV $34
address $8
address $9
address $10
address $11
address $12
address $13
address $14
address $15
address $17
address $19
address $20
address $21
address $22
address $23
address $6
address $25
address $28
address $6
address $6
address $6
address $6
address $6
address $6
address $6
address $6
address $6
address $6
address $6
address $6
address $6
address $29
code
LABELV $8
line 30
;30:    case 0: return valid(zero);
ADDRFP4 4
INDIRI4
ARGI4
ADDRLP4 8
ADDRGP4 valid
CALLI4
ASGNI4
ADDRLP4 8
INDIRI4
RETI4
ADDRGP4 $4
JUMPV
LABELV $9
line 31
;31:    case 1: return nobody->health;                       /* 1 */
ADDRGP4 nobody
INDIRP4
CNSTI4 4
ADDP4
INDIRI4
RETI4
ADDRGP4 $4
JUMPV
LABELV $10
line 32
;32:    case 2: *(int *)nobody = 1; return 0;                /* 2 */
ADDRGP4 nobody
INDIRP4
CNSTI4 1
ASGNI4
CNSTI4 0
RETI4
ADDRGP4 $4
JUMPV
LABELV $11
line 33
;33:    case 3: return *(int *)(0x7000000 + zero);           /* 3 */
ADDRFP4 4
INDIRI4
CNSTI4 117440512
ADDI4
CVIU4 4
CVUP4 4
INDIRI4
RETI4
ADDRGP4 $4
JUMPV
LABELV $12
line 34
;34:    case 4: return *dangling();                          /* 4 */
ADDRLP4 12
ADDRGP4 dangling
CALLP4
ASGNP4
ADDRLP4 12
INDIRP4
INDIRI4
RETI4
ADDRGP4 $4
JUMPV
LABELV $13
line 35
;35:    case 5: return descend(0);
CNSTI4 0
ARGI4
ADDRLP4 16
ADDRGP4 descend
CALLI4
ASGNI4
ADDRLP4 16
INDIRI4
RETI4
ADDRGP4 $4
JUMPV
LABELV $14
line 36
;36:    case 6: text[zero] = 'C'; return 0;                  /* 6 */
ADDRFP4 4
INDIRI4
ADDRLP4 0
INDIRP4
ADDP4
CNSTI1 67
ASGNI1
CNSTI4 0
RETI4
ADDRGP4 $4
JUMPV
LABELV $15
line 37
;37:    case 7: *greetings[1] = 'G'; return 0;               /* 7 */
ADDRGP4 greetings+4
INDIRP4
CNSTI1 71
ASGNI1
CNSTI4 0
RETI4
ADDRGP4 $4
JUMPV
LABELV $17
line 38
;38:    case 8: scores[zero + 10] = 1; return 0;             /* 8 */
ADDRFP4 4
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 scores+40
ADDP4
CNSTI4 1
ASGNI4
CNSTI4 0
RETI4
ADDRGP4 $4
JUMPV
LABELV $19
line 39
;39:    case 9: return sum(scores, 11);
ADDRGP4 scores
ARGP4
CNSTI4 11
ARGI4
ADDRLP4 20
ADDRGP4 sum
CALLI4
ASGNI4
ADDRLP4 20
INDIRI4
RETI4
ADDRGP4 $4
JUMPV
LABELV $20
line 40
;40:    case 10: return overrun_frame(5);
CNSTI4 5
ARGI4
ADDRLP4 24
ADDRGP4 overrun_frame
CALLI4
ASGNI4
ADDRLP4 24
INDIRI4
RETI4
ADDRGP4 $4
JUMPV
LABELV $21
line 41
;41:    case 11: command_word(0, short_word, 64); return 0;  /* 11 */
CNSTI4 0
ARGI4
ADDRGP4 short_word
ARGP4
CNSTI4 64
ARGI4
ADDRGP4 command_word
CALLV
pop
CNSTI4 0
RETI4
ADDRGP4 $4
JUMPV
LABELV $22
line 42
;42:    case 12: fill(scores, 0, 44); return 0;              /* 12 */
ADDRGP4 scores
ARGP4
CNSTI4 0
ARGI4
CNSTI4 44
ARGI4
ADDRGP4 fill
CALLV
pop
CNSTI4 0
RETI4
ADDRGP4 $4
JUMPV
LABELV $23
line 43
;43:    case 13: return scores[zero - 1];                    /* 13 */
ADDRFP4 4
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 scores-4
ADDP4
INDIRI4
RETI4
ADDRGP4 $4
JUMPV
LABELV $25
line 44
;44:    case 15: return players[1].enemy->name[zero];        /* 15 */
ADDRFP4 4
INDIRI4
ADDRGP4 players+20+16
INDIRP4
CNSTI4 8
ADDP4
ADDP4
INDIRI1
CVII4 1
RETI4
ADDRGP4 $4
JUMPV
LABELV $28
line 45
;45:    case 16: print((char *)nobody); return 0;            /* 16 */
ADDRGP4 nobody
INDIRP4
ARGP4
ADDRGP4 print
CALLV
pop
CNSTI4 0
RETI4
ADDRGP4 $4
JUMPV
LABELV $29
line 46
;46:    case 30: for (;;) zero++;
LABELV $30
ADDRFP4 4
ADDRFP4 4
INDIRI4
CNSTI4 1
ADDI4
ASGNI4
ADDRGP4 $30
JUMPV
LABELV $6
line 48
;47:    }
;48:    return unwritten(command);
ADDRFP4 0
INDIRI4
ARGI4
ADDRLP4 8
ADDRGP4 unwritten
CALLI4
ASGNI4
ADDRLP4 8
INDIRI4
RETI4
LABELV $4
endproc vmMain 28 12
proc overrun_frame 16 0
line 51
;49:}
;50:
;51:static int overrun_frame(int count) {
line 53
;52:    char letters[4];
;53:    char *at = letters;
ADDRLP4 0
ADDRLP4 4
ASGNP4
ADDRGP4 $37
JUMPV
LABELV $36
line 54
;54:    while (count++ < 40) *at++ = 0;                      /* 10 */
ADDRLP4 8
ADDRLP4 0
INDIRP4
ASGNP4
ADDRLP4 0
ADDRLP4 8
INDIRP4
CNSTI4 1
ADDP4
ASGNP4
ADDRLP4 8
INDIRP4
CNSTI1 0
ASGNI1
LABELV $37
ADDRLP4 12
ADDRFP4 0
INDIRI4
ASGNI4
ADDRFP4 0
ADDRLP4 12
INDIRI4
CNSTI4 1
ADDI4
ASGNI4
ADDRLP4 12
INDIRI4
CNSTI4 40
LTI4 $36
line 55
;55:    return 0;
CNSTI4 0
RETI4
LABELV $35
endproc overrun_frame 16 0
proc unwritten 92 12
line 58
;56:}
;57:
;58:static int unwritten(int command) {
line 63
;59:    int never, half[2];
;60:    float point[3];
;61:    char text[4];
;62:    Player player, twin;
;63:    half[0] = point[0] = point[1] = text[1] = player.number = 0;
ADDRLP4 68
CNSTI4 0
ASGNI4
ADDRLP4 12
ADDRLP4 68
INDIRI4
ASGNI4
ADDRLP4 72
ADDRLP4 68
INDIRI4
CVII1 4
ASGNI1
ADDRLP4 40+1
ADDRLP4 72
INDIRI1
ASGNI1
ADDRLP4 76
ADDRLP4 72
INDIRI1
CVII4 1
CVIF4 4
ASGNF4
ADDRLP4 0+4
ADDRLP4 76
INDIRF4
ASGNF4
ADDRLP4 0
ADDRLP4 76
INDIRF4
ASGNF4
ADDRLP4 32
ADDRLP4 76
INDIRF4
CVFI4 4
ASGNI4
line 64
;64:    twin = player;
ADDRLP4 44
ADDRLP4 12
INDIRB
ASGNB 20
line 65
;65:    switch (command) {
ADDRLP4 80
ADDRFP4 0
INDIRI4
ASGNI4
ADDRLP4 80
INDIRI4
CNSTI4 20
LTI4 $42
ADDRLP4 80
INDIRI4
CNSTI4 25
GTI4 $42
ADDRLP4 80
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 $58-80
ADDP4
INDIRP4
JUMPV
lit
align 4
LABELV $58
address $44
address $47
address $49
address $50
address $51
address $55
code
LABELV $44
line 66
;66:    case 20: if (never + 1) return 1;                    /* 20 */
ADDRLP4 64
INDIRI4
CNSTI4 1
ADDI4
CNSTI4 0
EQI4 $45
CNSTI4 1
RETI4
ADDRGP4 $39
JUMPV
LABELV $45
line 67
;67:             return 0;
CNSTI4 0
RETI4
ADDRGP4 $39
JUMPV
LABELV $47
line 68
;68:    case 21: return weights[half[1] & 7];                /* 21 */
ADDRLP4 32+4
INDIRI4
CNSTI4 7
BANDI4
CNSTI4 2
LSHI4
ADDRGP4 weights
ADDP4
INDIRI4
RETI4
ADDRGP4 $39
JUMPV
LABELV $49
line 69
;69:    case 22: command_word(never, text, 4); return 0;     /* 22 */
ADDRLP4 64
INDIRI4
ARGI4
ADDRLP4 40
ARGP4
CNSTI4 4
ARGI4
ADDRGP4 command_word
CALLV
pop
CNSTI4 0
RETI4
ADDRGP4 $39
JUMPV
LABELV $50
line 70
;70:    case 23: return point_contents(point, 0);            /* 23 */
ADDRLP4 0
ARGP4
CNSTI4 0
ARGI4
ADDRLP4 84
ADDRGP4 point_contents
CALLI4
ASGNI4
ADDRLP4 84
INDIRI4
RETI4
ADDRGP4 $39
JUMPV
LABELV $51
line 71
;71:    case 24: if (twin.health > 0) return 1;              /* 24 */
ADDRLP4 44+4
INDIRI4
CNSTI4 0
LEI4 $52
CNSTI4 1
RETI4
ADDRGP4 $39
JUMPV
LABELV $52
line 72
;72:             return 0;
CNSTI4 0
RETI4
ADDRGP4 $39
JUMPV
LABELV $55
line 73
;73:    case 25: if (sum(half, 2)) return 1;                 /* 25 */
ADDRLP4 32
ARGP4
CNSTI4 2
ARGI4
ADDRLP4 88
ADDRGP4 sum
CALLI4
ASGNI4
ADDRLP4 88
INDIRI4
CNSTI4 0
EQI4 $56
CNSTI4 1
RETI4
ADDRGP4 $39
JUMPV
LABELV $56
line 74
;74:    }
LABELV $42
line 75
;75:    return 0;
CNSTI4 0
RETI4
LABELV $39
endproc unwritten 92 12
proc valid 84 12
line 79
;76:}
;77:
;78:/* All that looks like one of the errors, and is not. */
;79:static int valid(int zero) {
line 83
;80:    Player player, twin;
;81:    Bits bits;
;82:    char word[8];
;83:    int *end = scores + 10, one = zero + 1, total = 0;
ADDRLP4 0
ADDRGP4 scores+40
ASGNP4
ADDRLP4 12
ADDRFP4 0
INDIRI4
CNSTI4 1
ADDI4
ASGNI4
ADDRLP4 16
CNSTI4 0
ASGNI4
line 85
;84:
;85:    player.health = 100;
ADDRLP4 20+4
CNSTI4 100
ASGNI4
line 86
;86:    twin = player;
ADDRLP4 40
ADDRLP4 20
INDIRB
ASGNB 20
line 87
;87:    if (twin.health != 100) return -1;
ADDRLP4 40+4
INDIRI4
CNSTI4 100
EQI4 $63
CNSTI4 -1
RETI4
ADDRGP4 $60
JUMPV
LABELV $63
line 88
;88:    bits.is_red = 1;
ADDRLP4 60
ADDRLP4 60
INDIRU4
CNSTU4 2147483648
BORU4
ASGNU4
line 89
;89:    if (!bits.is_red) return -1;
ADDRLP4 60
INDIRU4
CNSTU4 2147483648
BANDU4
CNSTU4 0
NEU4 $66
CNSTI4 -1
RETI4
ADDRGP4 $60
JUMPV
LABELV $66
line 90
;90:    command_word(0, word, sizeof word);
CNSTI4 0
ARGI4
ADDRLP4 4
ARGP4
CNSTI4 8
ARGI4
ADDRGP4 command_word
CALLV
pop
line 91
;91:    if (word[0] == '?') return -1;
ADDRLP4 4
INDIRI1
CVII4 1
CNSTI4 63
NEI4 $68
CNSTI4 -1
RETI4
ADDRGP4 $60
JUMPV
LABELV $68
line 92
;92:    copy(word, "abc", 4);
ADDRLP4 4
ARGP4
ADDRGP4 $70
ARGP4
CNSTI4 4
ARGI4
ADDRGP4 copy
CALLV
pop
line 93
;93:    print(word);
ADDRLP4 4
ARGP4
ADDRGP4 print
CALLV
pop
line 94
;94:    motto[zero] = 'M';
ADDRFP4 0
INDIRI4
ADDRGP4 motto
ADDP4
CNSTI1 77
ASGNI1
line 95
;95:    motto[1] = 'y';
ADDRGP4 motto+1
CNSTI1 121
ASGNI1
line 96
;96:    short_word[zero] = 0;
ADDRFP4 0
INDIRI4
ADDRGP4 short_word
ADDP4
CNSTI1 0
ASGNI1
line 97
;97:    players[zero].name[zero] = 0;
ADDRLP4 64
ADDRFP4 0
INDIRI4
ASGNI4
ADDRLP4 64
INDIRI4
CNSTI4 20
ADDRLP4 64
INDIRI4
MULI4
ADDRGP4 players+8
ADDP4
ADDP4
CNSTI1 0
ASGNI1
ADDRGP4 $74
JUMPV
LABELV $73
line 98
;98:    while (end > scores) *--end = 2;
ADDRLP4 68
ADDRLP4 0
INDIRP4
CNSTI4 -4
ADDP4
ASGNP4
ADDRLP4 0
ADDRLP4 68
INDIRP4
ASGNP4
ADDRLP4 68
INDIRP4
CNSTI4 2
ASGNI4
LABELV $74
ADDRLP4 0
INDIRP4
CVPU4 4
ADDRGP4 scores
CVPU4 4
GTU4 $73
line 99
;99:    total += weights[one - 1] + weights[zero] + scores[one + 8];
ADDRLP4 72
CNSTI4 2
ASGNI4
ADDRLP4 76
ADDRLP4 12
INDIRI4
ADDRLP4 72
INDIRI4
LSHI4
ASGNI4
ADDRLP4 16
ADDRLP4 16
INDIRI4
ADDRLP4 76
INDIRI4
ADDRGP4 weights-4
ADDP4
INDIRI4
ADDRFP4 0
INDIRI4
ADDRLP4 72
INDIRI4
LSHI4
ADDRGP4 weights
ADDP4
INDIRI4
ADDI4
ADDRLP4 76
INDIRI4
ADDRGP4 scores+32
ADDP4
INDIRI4
ADDI4
ADDI4
ASGNI4
line 100
;100:    return total + sum(scores, 10) + limits[one];
ADDRGP4 scores
ARGP4
CNSTI4 10
ARGI4
ADDRLP4 80
ADDRGP4 sum
CALLI4
ASGNI4
ADDRLP4 16
INDIRI4
ADDRLP4 80
INDIRI4
ADDI4
ADDRLP4 12
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 limits
ADDP4
INDIRI4
ADDI4
RETI4
LABELV $60
endproc valid 84 12
bss
export players
align 4
LABELV players
skip 40
export nobody
align 4
LABELV nobody
skip 4
import descend
import dangling
import sum
import limits
import short_word
import motto
import after_scores
import scores
import point_contents
import fill
import copy
import command_word
import print
lit
align 1
LABELV $70
byte 1 97
byte 1 98
byte 1 99
byte 1 0
align 1
LABELV $5
byte 1 99
byte 1 111
byte 1 110
byte 1 115
byte 1 116
byte 1 97
byte 1 110
byte 1 116
byte 1 0
align 1
LABELV $3
byte 1 103
byte 1 111
byte 1 111
byte 1 100
byte 1 98
byte 1 121
byte 1 101
byte 1 0
align 1
LABELV $2
byte 1 104
byte 1 101
byte 1 108
byte 1 108
byte 1 111
byte 1 0
