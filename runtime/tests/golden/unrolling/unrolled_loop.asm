; A loop over a vector is unrolled, and the pointer is checked once instead of masked each time.
ENTER 12
LOCAL 8 | CONST 0 | STORE4
top: LOCAL 8 | LOAD4 | CONST 2 | LSH | LOCAL 20 | LOAD4 | ADD | CONST 0 | STORE4
LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1 | ADD | STORE4
LOCAL 8 | LOAD4 | CONST 3 | LTI top
PUSH | LEAVE 12
