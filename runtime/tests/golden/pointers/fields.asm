; One check serves all the fields of a loaded pointer. A pointer that is used once keeps its mask.
ENTER 12
LOCAL 8 | CONST 64 | LOAD4 | STORE4
LOCAL 8 | LOAD4 | CONST 4 | ADD | LOAD4
LOCAL 8 | LOAD4 | CONST 600 | ADD | LOAD4 | ADD
CONST 68 | LOAD4 | LOAD4 | ADD | LEAVE 12
