; A short BLOCK_COPY, memset and square root are done in place.
ENTER 20
CONST 64 | CONST 128 | BLOCK_COPY 12
CONST 256 | ARG 8 | CONST 0 | ARG 12 | CONST 48 | ARG 16 | CONST trap(100) | CALL | POP
CONST 68 | LOAD4 | ARG 8 | CONST trap(106) | CALL | LEAVE 20
.bss | .zero 70000
