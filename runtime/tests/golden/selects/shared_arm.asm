; Two tests lead to one `i++`, as in a heap's comparison. The second gets a copy of it.
ENTER 12
LOCAL 8 | LOCAL 28 | LOAD4 | STORE4
LOCAL 20 | LOAD4 | CONST 7 | EQ step
LOCAL 24 | LOAD4 | LOCAL 20 | LOAD4 | GEI done
step: LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1 | ADD | STORE4
done: LOCAL 8 | LOAD4 | LEAVE 12
