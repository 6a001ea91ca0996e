; A call through a pointer is tested for the function that it has gone to, which is then inlined.
; Profiled with: 0 1 2 3 4
ENTER 12
LOCAL 20 | LOAD4 | ARG 8 | CONST think | LOAD4 | CALL | LEAVE 12
triple: ENTER 8
LOCAL 16 | LOAD4 | CONST 3 | MULI | LEAVE 8
.data
.word 0
think: .word triple
