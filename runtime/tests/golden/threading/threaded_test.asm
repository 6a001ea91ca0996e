; A function that returns 0 or 1 is inlined, and each return goes straight to its branch.
ENTER 12
LOCAL 20 | LOAD4 | ARG 8 | CONST is_negative | CALL | CONST 0 | EQ no
CONST trap(2) | CALL | LEAVE 12
no: CONST 7 | LEAVE 12
is_negative: ENTER 8
LOCAL 16 | LOAD4 | CONST 0 | GEI natural | CONST 1 | LEAVE 8
natural: CONST 0 | LEAVE 8
