; A sum and a counter whose frame escapes are stored after the loop, or as a division faults.
ENTER 16
CONST 0 | LOCAL 8 | STORE4
top: LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1000 | LOCAL 12 | LOAD4 | DIVI | ADD | STORE4
LOCAL 12 | LOCAL 12 | LOAD4 | CONST 1 | ADD | STORE4
LOCAL 12 | LOAD4 | CONST 100 | LTI top
PUSH | LEAVE 16
