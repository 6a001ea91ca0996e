; x is 3 on one path and 5 on the other, which bounds it where they meet.
ENTER 8
LOCAL 16 | LOAD4 | CONST 3 | EQ read
LOCAL 16 | LOAD4 | CONST 5 | EQ read
PUSH | LEAVE 8
read: LOCAL 16 | LOAD4 | CONST 9000 | ADD | LOAD1 | LEAVE 8
