; A helper that takes a local vector is inlined, and its loads are forwarded from the stores.
ENTER 24
LOCAL 12 | LOCAL 32 | LOAD4 | STORE4
LOCAL 16 | CONST 2.0 | STORE4
LOCAL 12 | ARG 8 | CONST product | CALL | LEAVE 24
product: ENTER 8
LOCAL 16 | LOAD4 | LOAD4 | LOCAL 16 | LOAD4 | CONST 4 | ADD | LOAD4 | MULF | LEAVE 8
