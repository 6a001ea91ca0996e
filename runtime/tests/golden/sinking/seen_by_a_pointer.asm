; A load that may be of the frame keeps the stores in their loop.
ENTER 16
CONST 0 | LOCAL 8 | STORE4
top: LOCAL 8 | LOCAL 8 | LOAD4 | LOAD4 | STORE4
LOCAL 8 | LOAD4 | CONST 0 | NE top
PUSH | LEAVE 16
