; Command 0 counts its calls, 1 prints through a buffer, 2 asks for a nested command 7,
; 3 passes a bad buffer, 4 never ends, and 7 reports an error.
    ENTER 24
    LOCAL 32
    LOAD4
    CONST 4
    MULU
    CONST commands
    ADD
    LOAD4
    JUMP
count:
    CONST calls
    CONST calls
    LOAD4
    CONST 1
    ADD
    STORE4
    CONST calls
    LOAD4
    LEAVE 24
print:
    CONST 5
    ARG 8
    CONST buffer
    ARG 12
    CONST 32
    ARG 16
    CONST trap(9)
    CALL
    POP
    CONST buffer
    ARG 8
    CONST trap(0)
    CALL
    LEAVE 24
nest:
    CONST 0
    ARG 8
    CONST buffer
    ARG 12
    CONST trap(211)
    CALL
    LEAVE 24
overrun:
    CONST buffer
    ARG 12
    CONST 0x7000000
    ARG 16
    CONST trap(9)
    CALL
    LEAVE 24
spin:
    CONST spin
    JUMP
think:
    CONST complaint
    ARG 8
    CONST trap(1)
    CALL
    LEAVE 24
.data
calls: .word 0
commands: .word count, print, nest, overrun, spin, count, count, think
.lit
complaint: .string "cannot think"
.bss
buffer: .zero 70000
