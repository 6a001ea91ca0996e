; An element of a local array, two fields behind a pointer, and a parameter that indexes a global.
ENTER 80
LOCAL 16 | LOCAL 92 | LOAD4 | CONST 60 | BAND | ADD | LOAD4
LOCAL 88 | LOAD4 | CONST 12 | ADD | LOAD4 | ADD
LOCAL 88 | LOAD4 | LOAD4 | ADD
LOCAL 92 | LOAD4 | CONST 20000 | ADD | LOAD1 | ADD | LEAVE 80
