; A wide index gets a check of its own, as all that it could reach may run past the stack's end.
ENTER 8
LOCAL 16 | LOAD4 | LOCAL 20 | LOAD4 | CONST 4095 | BAND | ADD | LOAD1
LOCAL 16 | LOAD4 | LOCAL 20 | LOAD4 | CONST 4095 | BAND | ADD | CONST 1 | ADD | LOAD1
ADD | LEAVE 8
