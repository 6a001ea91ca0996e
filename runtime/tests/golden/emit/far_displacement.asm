; The offset of -100,000 is cut to -32,768, and the rest goes into the 32-bit index.
ENTER 8
LOCAL 16 | LOAD4 | CONST 100000 | LTI out
LOCAL 16 | LOAD4 | CONST 100100 | GEI out
LOCAL 16 | LOAD4 | CONST 100000 | SUB | LOAD1 | LEAVE 8
out: PUSH | LEAVE 8
