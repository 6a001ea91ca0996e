; Memory is 65,536 bytes. The first table ends with it, and the second one byte later.
ENTER 8
LOCAL 16 | LOAD4 | CONST 15 | BAND | CONST 65520 | ADD | LOAD1
LOCAL 16 | LOAD4 | CONST 15 | BAND | CONST 65521 | ADD | LOAD1 | ADD | LEAVE 8
