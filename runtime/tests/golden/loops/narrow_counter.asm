; A `char` counter and a `short` sum stay in registers, and the counter's bounds drop a mask.
ENTER 112
LOCAL 8 | CONST 0 | STORE1 | LOCAL 10 | CONST 0 | STORE2
top: LOCAL 10 | LOCAL 10 | LOAD2 | LOCAL 8 | LOAD1 | LOCAL 12 | ADD | LOAD1 | ADD | STORE2
LOCAL 8 | LOCAL 8 | LOAD1 | CONST 1 | ADD | STORE1
LOCAL 8 | LOAD1 | CONST 100 | LTI top
LOCAL 10 | LOAD2 | LEAVE 112
