; A copy from an unknown address has one guard, and no mask on its vectors.
ENTER 8
CONST 64 | CONST 0 | LOAD4 | BLOCK_COPY 48 | PUSH | LEAVE 8
