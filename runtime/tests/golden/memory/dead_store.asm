; A store that is overwritten before anything can see it goes. One that a trap can see stays.
ENTER 8
CONST 64 | CONST 1 | STORE4 | CONST 64 | CONST 2 | STORE4
CONST trap(2) | CALL | POP
CONST 64 | CONST 3 | STORE4 | CONST 64 | LOAD4 | LEAVE 8
