; Both accesses share one host address, and the word stays in a float register.
ENTER 8
CONST 0 | LOAD4 | CONST 0 | LOAD4 | LOAD4 | CONST 2.0 | MULF | STORE4 | PUSH | LEAVE 8
