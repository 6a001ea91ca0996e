; Both variables have bounds round the loop, but only the index needs a claim.
ENTER 16
LOCAL 8 | CONST 0 | STORE4 | LOCAL 12 | CONST 1 | STORE4
top: LOCAL 8 | LOAD4 | CONST 64 | ADD | LOCAL 12 | LOAD4 | STORE1
LOCAL 12 | CONST 5 | STORE4
LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1 | ADD | STORE4
LOCAL 8 | LOAD4 | CONST 10 | LTI top
PUSH | LEAVE 16
