data
export motto
align 1
LABELV motto
byte 1 109
byte 1 121
byte 1 32
byte 1 109
byte 1 111
byte 1 116
byte 1 116
byte 1 111
byte 1 0
export limits
align 4
LABELV limits
byte 4 10
byte 4 20
export sum
code
proc sum 12 0
file "helpers.c"
line 7
;1:/* The second file of errors.qvm. */
;2:
;3:int scores[10], after_scores;
;4:char motto[] = "my motto", short_word[16];
;5:const int limits[2] = {10, 20};
;6:
;7:int sum(int *numbers, int count) {
line 8
;8:    int total = 0;
ADDRLP4 0
CNSTI4 0
ASGNI4
ADDRGP4 $3
JUMPV
LABELV $2
line 10
;9:    while (count-- > 0)
;10:        total += *numbers++;                             /* 9 */
ADDRLP4 4
ADDRFP4 0
INDIRP4
ASGNP4
ADDRFP4 0
ADDRLP4 4
INDIRP4
CNSTI4 4
ADDP4
ASGNP4
ADDRLP4 0
ADDRLP4 0
INDIRI4
ADDRLP4 4
INDIRP4
INDIRI4
ADDI4
ASGNI4
LABELV $3
line 9
ADDRLP4 8
ADDRFP4 4
INDIRI4
ASGNI4
ADDRFP4 4
ADDRLP4 8
INDIRI4
CNSTI4 1
SUBI4
ASGNI4
ADDRLP4 8
INDIRI4
CNSTI4 0
GTI4 $2
line 11
;11:    return total;
ADDRLP4 0
INDIRI4
RETI4
LABELV $1
endproc sum 12 0
export dangling
proc dangling 8 0
line 14
;12:}
;13:
;14:int *dangling(void) {
line 15
;15:    int local = 1, *pointer = &local;
ADDRLP4 0
CNSTI4 1
ASGNI4
ADDRLP4 4
ADDRLP4 0
ASGNP4
line 16
;16:    return pointer;
ADDRLP4 4
INDIRP4
RETP4
LABELV $5
endproc dangling 8 0
export descend
proc descend 8004 4
line 19
;17:}
;18:
;19:int descend(int depth) {                                 /* 5 */
line 21
;20:    char room[8000];
;21:    room[0] = after_scores;
ADDRLP4 0
ADDRGP4 after_scores
INDIRI4
CVII1 4
ASGNI1
line 22
;22:    return descend(depth + 1) + room[0];
ADDRFP4 0
INDIRI4
CNSTI4 1
ADDI4
ARGI4
ADDRLP4 8000
ADDRGP4 descend
CALLI4
ASGNI4
ADDRLP4 8000
INDIRI4
ADDRLP4 0
INDIRI1
CVII4 1
ADDI4
RETI4
LABELV $6
endproc descend 8004 4
bss
export short_word
align 1
LABELV short_word
skip 16
export after_scores
align 4
LABELV after_scores
skip 4
export scores
align 4
LABELV scores
skip 40
