; An arm that has seldom run is put out of the way, and the likely way falls through.
; Profiled with: 0 1 2 3 4 5 6 7 8 9
ENTER 8
LOCAL 16 | LOAD4 | CONST 9 | LTI after
CONST trap(2) | CALL | POP
after: LOCAL 16 | LOAD4 | LEAVE 8
