data
export speed
align 4
LABELV speed
byte 4 1069547520
export title
align 4
LABELV title
address $4
export start
align 4
LABELV start
byte 4 3
byte 4 4
export vmMain
code
proc vmMain 4 4
file "laps.c"
line 23
;1:/* A game that fails long after its mistake: the ninth lap is written past the end of `times`,
;2:   over `racers`, and the last frame divides by that. Lines that tests stop at are marked. */
;3:
;4:enum { INIT = 0, RUN_FRAME = 8, LAP_FRAMES = 40, LAST_FRAME = 400 };
;5:
;6:typedef struct { int x, y; } Point;
;7:
;8:void print(const char *);
;9:void error(const char *);
;10:void command_word(int, char *, int);
;11:void locate_game_data(void *, int, int, void *, int);
;12:void copy(void *, const void *, int);
;13:
;14:struct { int times[8], racers; } race;
;15:int frames, entities[256 * 64], clients[128 * 64];
;16:float speed = 1.5f;
;17:char word[16], *title = "laps";
;18:Point start = {3, 4}, copied, assigned;
;19:
;20:static void init(void);
;21:static int run_frame(void);
;22:
;23:int vmMain(int command) {
line 24
;24:    if (command == INIT) init();                         /* entry */
ADDRFP4 0
INDIRI4
CNSTI4 0
NEI4 $6
ADDRGP4 init
CALLV
pop
LABELV $6
line 25
;25:    if (command == RUN_FRAME) run_frame();               /* frame */
ADDRFP4 0
INDIRI4
CNSTI4 8
NEI4 $8
ADDRGP4 run_frame
CALLI4
pop
LABELV $8
line 26
;26:    if (command == 100) error("gave up");                /* error */
ADDRFP4 0
INDIRI4
CNSTI4 100
NEI4 $14
ADDRGP4 $12
ARGP4
ADDRGP4 error
CALLV
pop
ADDRGP4 $14
JUMPV
LABELV $13
line 27
;27:    while (command == 101) frames++;                     /* spin */
ADDRLP4 0
ADDRGP4 frames
ASGNP4
ADDRLP4 0
INDIRP4
ADDRLP4 0
INDIRP4
INDIRI4
CNSTI4 1
ADDI4
ASGNI4
LABELV $14
ADDRFP4 0
INDIRI4
CNSTI4 101
EQI4 $13
line 28
;28:    return 0;                                            /* leave */
CNSTI4 0
RETI4
LABELV $5
endproc vmMain 4 4
proc scaled 4 0
line 31
;29:}
;30:
;31:static int scaled(int value, int factor) {
line 34
;32:    int product;
;33:
;34:    product = value * factor;                            /* multiply */
ADDRLP4 0
ADDRFP4 0
INDIRI4
ADDRFP4 4
INDIRI4
MULI4
ASGNI4
line 35
;35:    return product;                                      /* return */
ADDRLP4 0
INDIRI4
RETI4
LABELV $16
endproc scaled 4 0
proc init 8 20
line 38
;36:}
;37:
;38:static void init(void) {
line 40
;39:    int doubled;
;40:    race.racers = 2;                                     /* first */
ADDRGP4 race+32
CNSTI4 2
ASGNI4
line 41
;41:    doubled = scaled(21, race.racers);                   /* call */
CNSTI4 21
ARGI4
ADDRGP4 race+32
INDIRI4
ARGI4
ADDRLP4 4
ADDRGP4 scaled
CALLI4
ASGNI4
ADDRLP4 0
ADDRLP4 4
INDIRI4
ASGNI4
line 42
;42:    copy(&copied, &start, sizeof start);                 /* memcpy */
ADDRGP4 copied
ARGP4
ADDRGP4 start
ARGP4
CNSTI4 8
ARGI4
ADDRGP4 copy
CALLV
pop
line 43
;43:    assigned = start;                                    /* assign */
ADDRGP4 assigned
ADDRGP4 start
INDIRB
ASGNB 8
line 44
;44:    command_word(0, word, sizeof word);                  /* trap */
CNSTI4 0
ARGI4
ADDRGP4 word
ARGP4
CNSTI4 16
ARGI4
ADDRGP4 command_word
CALLV
pop
line 45
;45:    locate_game_data(entities, 64, 1024, clients, 512);
ADDRGP4 entities
ARGP4
CNSTI4 64
ARGI4
CNSTI4 1024
ARGI4
ADDRGP4 clients
ARGP4
CNSTI4 512
ARGI4
ADDRGP4 locate_game_data
CALLV
pop
line 46
;46:    if (doubled == 42 && speed > 0) print(title);
ADDRLP4 0
INDIRI4
CNSTI4 42
NEI4 $20
ADDRGP4 speed
INDIRF4
CNSTF4 0
LEF4 $20
ADDRGP4 title
INDIRP4
ARGP4
ADDRGP4 print
CALLV
pop
LABELV $20
line 47
;47:}
LABELV $17
endproc init 8 20
proc finish_lap 8 0
line 49
;48:
;49:static void finish_lap(int lap) {
line 50
;50:    if (lap <= 8)
ADDRFP4 0
INDIRI4
CNSTI4 8
GTI4 $23
line 51
;51:        race.times[lap] = lap < 8 ? frames : 0;          /* mistake */
ADDRLP4 4
ADDRFP4 0
INDIRI4
ASGNI4
ADDRLP4 4
INDIRI4
CNSTI4 8
GEI4 $26
ADDRLP4 0
ADDRGP4 frames
INDIRI4
ASGNI4
ADDRGP4 $27
JUMPV
LABELV $26
ADDRLP4 0
CNSTI4 0
ASGNI4
LABELV $27
ADDRLP4 4
INDIRI4
CNSTI4 2
LSHI4
ADDRGP4 race
ADDP4
ADDRLP4 0
INDIRI4
ASGNI4
LABELV $23
line 52
;52:}
LABELV $22
endproc finish_lap 8 0
proc run_frame 4 4
line 54
;53:
;54:static int run_frame(void) {
line 55
;55:    frames++;                                            /* count */
ADDRLP4 0
ADDRGP4 frames
ASGNP4
ADDRLP4 0
INDIRP4
ADDRLP4 0
INDIRP4
INDIRI4
CNSTI4 1
ADDI4
ASGNI4
line 56
;56:    if (frames % LAP_FRAMES == 0)                        /* test */
ADDRGP4 frames
INDIRI4
CNSTI4 40
MODI4
CNSTI4 0
NEI4 $29
line 57
;57:        finish_lap(frames / LAP_FRAMES - 1);             /* lap */
ADDRGP4 frames
INDIRI4
CNSTI4 40
DIVI4
CNSTI4 1
SUBI4
ARGI4
ADDRGP4 finish_lap
CALLV
pop
LABELV $29
line 58
;58:    if (frames == LAST_FRAME)                            /* last */
ADDRGP4 frames
INDIRI4
CNSTI4 400
NEI4 $31
line 59
;59:        return race.times[7] / race.racers;              /* divide */
ADDRGP4 race+28
INDIRI4
ADDRGP4 race+32
INDIRI4
DIVI4
RETI4
ADDRGP4 $28
JUMPV
LABELV $31
line 60
;60:    return 0;
CNSTI4 0
RETI4
LABELV $28
endproc run_frame 4 4
bss
export assigned
align 4
LABELV assigned
skip 8
export copied
align 4
LABELV copied
skip 8
export word
align 1
LABELV word
skip 16
export clients
align 4
LABELV clients
skip 32768
export entities
align 4
LABELV entities
skip 65536
export frames
align 4
LABELV frames
skip 4
export race
align 4
LABELV race
skip 36
import copy
import locate_game_data
import command_word
import error
import print
lit
align 1
LABELV $12
byte 1 103
byte 1 97
byte 1 118
byte 1 101
byte 1 32
byte 1 117
byte 1 112
byte 1 0
align 1
LABELV $4
byte 1 108
byte 1 97
byte 1 112
byte 1 115
byte 1 0
