; A call through a local that holds a constant becomes a direct one.
ENTER 16
LOCAL 12 | CONST trap(2) | STORE4
CONST 0 | ARG 8 | LOCAL 12 | LOAD4 | CALL | LOCAL 12 | LOAD4 | POP | LEAVE 16
