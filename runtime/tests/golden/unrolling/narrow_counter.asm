; A loop that a signed `char` counts is unrolled too.
ENTER 16
LOCAL 8 | CONST 0 | STORE1 | CONST test | JUMP
top: LOCAL 8 | LOAD1 | SEX8 | LOCAL 12 | ADD | CONST 7 | STORE1
LOCAL 8 | LOCAL 8 | LOAD1 | SEX8 | CONST 1 | ADD | STORE1
test: LOCAL 8 | LOAD1 | SEX8 | CONST 3 | LTI top
PUSH | LEAVE 16
