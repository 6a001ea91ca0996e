; The loop is inverted, its counter proves the index, and the global total stays in a register.
ENTER 12
LOCAL 8 | CONST 0 | STORE4
top: LOCAL 8 | LOAD4 | CONST 100 | GEI done
CONST total | CONST total | LOAD4
LOCAL 8 | LOAD4 | CONST 2 | LSH | CONST array | ADD | LOAD4 | ADD | STORE4
LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1 | ADD | STORE4
CONST top | JUMP
done: PUSH | LEAVE 12
.bss | total: .zero 4 | array: .zero 66000
