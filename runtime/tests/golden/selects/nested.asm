; A comparator's `a > b ? -1 : a < b` needs no branch, though the inner choice has its own join.
ENTER 16
LOCAL 24 | LOAD4 | LOCAL 28 | LOAD4 | LEI other
LOCAL 8 | CONST -1 | STORE4 | CONST done | JUMP
other: LOCAL 24 | LOAD4 | LOCAL 28 | LOAD4 | GEI equal
LOCAL 12 | CONST 1 | STORE4 | CONST inner | JUMP
equal: LOCAL 12 | CONST 0 | STORE4
inner: LOCAL 8 | LOCAL 12 | LOAD4 | STORE4
done: LOCAL 8 | LOAD4 | LEAVE 16
