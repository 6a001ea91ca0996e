; Both arms assign the same two locals, in another order.
ENTER 16
LOCAL 24 | LOAD4 | CONST 2 | LTI low
LOCAL 8 | CONST 5 | STORE4 | LOCAL 12 | LOCAL 24 | LOAD4 | STORE4 | CONST chosen | JUMP
low: LOCAL 12 | CONST 0 | STORE4 | LOCAL 8 | CONST 9 | STORE4
chosen: LOCAL 8 | LOAD4 | LOCAL 12 | LOAD4 | ADD | LEAVE 16
