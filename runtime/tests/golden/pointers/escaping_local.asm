; A store through a pointer that has stayed below the stack does not make a local be read again.
; Profiled with: 0
ENTER 16
CONST 4 | LOCAL 8 | STORE4
LOCAL 12 | LOCAL 24 | LOAD4 | STORE4
CONST held | LOAD4 | CONST 8 | ADD | CONST 7 | STORE4
LOCAL 12 | LOAD4 | LEAVE 16
.data
.word 0, 0
held: .word 64
; Memory has room below the stack.
.bss
.zero 70000
