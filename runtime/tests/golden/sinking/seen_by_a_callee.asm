; An inlined callee's pointer keeps out of its own frame only, so its caller's counter is stored.
ENTER 16
LOCAL 12 | CONST 0 | STORE4
top: LOCAL 12 | LOCAL 12 | LOAD4 | CONST 1 | ADD | STORE4
LOCAL 12 | LOCAL 24 | LOAD4 | ADD | ARG 8 | CONST read | CALL | CONST 9 | LTI top
PUSH | LEAVE 16
read: ENTER 8
LOCAL 16 | LOAD4 | CONST -4 | BAND | LOAD4 | LEAVE 8
