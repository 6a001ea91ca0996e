; Blocks that only jump are skipped, and what is left is joined.
ENTER 8
CONST first | JUMP
second: CONST 68 | CONST 2 | STORE4 | CONST third | JUMP
first: CONST 64 | CONST 1 | STORE4 | CONST second | JUMP
third: CONST last | JUMP
last: PUSH | LEAVE 8
