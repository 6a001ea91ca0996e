; A short copy from an unknown address is masked word by word, and a longer one calls the helper.
ENTER 8
CONST 64 | CONST 0 | LOAD4 | BLOCK_COPY 8
CONST 64 | CONST 4 | LOAD4 | BLOCK_COPY 48
CONST 64 | CONST 128 | BLOCK_COPY 48
PUSH | LEAVE 8
