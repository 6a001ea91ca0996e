; An index that a select keeps in range needs no mask.
ENTER 12
LOCAL 8 | CONST 0 | STORE4
LOCAL 20 | LOAD4 | CONST 16 | GEU read
LOCAL 8 | LOCAL 20 | LOAD4 | CONST 1 | ADD | STORE4
read: LOCAL 8 | LOAD4 | CONST 9000 | ADD | LOAD1 | LEAVE 12
