; An index is guarded to stay in its array, so that the local after the array is not read again.
ENTER 76
LOCAL 72 | CONST 5 | STORE4
CONST 0 | LOAD4 | LOCAL 8 | ADD | CONST 1 | STORE1
LOCAL 72 | LOAD4 | LEAVE 76
