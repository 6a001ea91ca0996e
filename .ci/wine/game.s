; For engine.c. A frame traces and returns G_ARGC's result. With an argument, it sets a cvar.
ENTER 40
LOCAL 52
LOAD4
CONST 0
EQ frame
CONST bye
ARG 8
CONST bye
ARG 12
CONST trap(5)
CALL
POP
frame:
CONST buffer
ARG 8
CONST buffer
ARG 12
CONST buffer
ARG 16
CONST buffer
ARG 20
CONST buffer
ARG 24
CONST 5
ARG 28
CONST 6
ARG 32
CONST trap(24)
CALL
POP
CONST trap(8)
CALL
LEAVE 40
.data
.word 0
.lit
bye: .string "bye"
.bss
buffer: .zero 100000
