; lcc's `a < b ? a : b` needs no branch.
ENTER 12
LOCAL 20 | LOAD4 | LOCAL 24 | LOAD4 | GEI other
LOCAL 8 | LOCAL 20 | LOAD4 | STORE4 | CONST done | JUMP
other: LOCAL 8 | LOCAL 24 | LOAD4 | STORE4
done: LOCAL 8 | LOAD4 | LEAVE 12
