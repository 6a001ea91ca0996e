; The first test decides the second, and proves the index.
ENTER 8
LOCAL 16 | LOAD4 | CONST 10 | GEU out
LOCAL 16 | LOAD4 | CONST 0 | LTI out
LOCAL 16 | LOAD4 | CONST 9000 | ADD | LOAD1 | LEAVE 8
out: PUSH | LEAVE 8
