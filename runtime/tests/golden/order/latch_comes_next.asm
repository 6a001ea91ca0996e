; The block that goes back to the top becomes the branch's second way, which is laid out next.
ENTER 12
LOCAL 8 | CONST 0 | STORE4
top: CONST 0 | LOAD4 | CONST 0 | EQ step
LOCAL 8 | LOAD4 | CONST 65436 | ADD | CONST 0 | STORE1
step: LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1 | ADD | STORE4
LOCAL 8 | LOAD4 | CONST 100 | LTI again
PUSH | LEAVE 12
again: CONST trap(2) | CALL | POP | CONST top | JUMP
