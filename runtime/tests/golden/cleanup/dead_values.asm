; The square is never used, and the counter's step sinks below the store.
ENTER 16
LOCAL 8 | LOCAL 24 | LOAD4 | STORE4
top: LOCAL 12 | LOCAL 8 | LOAD4 | LOCAL 8 | LOAD4 | MULI | STORE4
LOCAL 8 | LOAD4 | LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1 | ADD | STORE4 | CONST 0 | STORE1
LOCAL 8 | LOAD4 | CONST 0 | NE top
PUSH | LEAVE 16
