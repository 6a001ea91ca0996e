; Of two ways that were never taken, the short one is compiled and the one with a switch is left out.
; Profiled with: 1 2 3
ENTER 8
LOCAL 16 | LOAD4 | CONST 9 | LEI small
LOCAL 16 | CONST 9 | STORE4
small: LOCAL 16 | LOAD4 | CONST 0 | GTI positive
LOCAL 16 | LOAD4 | CONST 0 | LTI positive
LOCAL 16 | LOAD4 | CONST 1 | GTI positive
LOCAL 16 | LOAD4 | CONST 2 | LSH | CONST table | ADD | LOAD4 | JUMP
one: CONST 10 | LEAVE 8
two: CONST 20 | LEAVE 8
positive: LOCAL 16 | LOAD4 | LEAVE 8
.data
.word 0
table: .word one, two
