; A counter that may step down as well as up has no lower bound, so the mask stays.
ENTER 12
LOCAL 8 | CONST 0 | STORE4
top: LOCAL 8 | LOCAL 8 | LOAD4 | LOCAL 8 | LOAD4 | CONST 64 | ADD | LOAD1 | SEX8 | ADD | STORE4
LOCAL 8 | LOAD4 | CONST 100 | LTI top
PUSH | LEAVE 12
