; A global that both paths store is not loaded again.
ENTER 8
LOCAL 16 | LOAD4 | CONST 0 | EQ other
CONST trap(2) | CALL | POP | CONST 64 | CONST 1 | STORE4 | CONST done | JUMP
other: CONST 64 | CONST 2 | STORE4
done: CONST 64 | LOAD4 | LEAVE 8
