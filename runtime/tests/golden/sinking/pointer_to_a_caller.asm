; A loop that walks a string outside its frame stores its counter once it has ended.
ENTER 12
LOCAL 8 | CONST 0 | STORE4
top: LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1 | ADD | STORE4
LOCAL 20 | LOAD4 | LOCAL 8 | LOAD4 | ADD | LOAD1 | CONST 0 | NE top
LOCAL 8 | LOAD4 | LEAVE 12
