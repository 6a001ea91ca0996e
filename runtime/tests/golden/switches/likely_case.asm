; The commonest case is tested for first, three go through the table, and one that never ran is left out.
; Profiled with: 2 2 2 2 2 0 1 3
ENTER 8
LOCAL 16 | LOAD4 | CONST 0 | LTI other
LOCAL 16 | LOAD4 | CONST 4 | GTI other
LOCAL 16 | LOAD4 | CONST 2 | LSH | CONST table | ADD | LOAD4 | JUMP
zero: CONST 10 | LEAVE 8
one: CONST 11 | LEAVE 8
two: CONST 12 | LEAVE 8
three: CONST 13 | LEAVE 8
four: CONST 14 | LEAVE 8
other: PUSH | LEAVE 8
.data
.word 0
table: .word zero, one, two, three, four
