; A store through a pointer that has gone astray is masked, and whatever is in memory is then read again.
; Profiled with: 0
ENTER 12
LOCAL 8 | CONST 1 | STORE4
CONST 0 | LOAD4 | CONST 2 | STORE4
LOCAL 8 | LOAD4 | LEAVE 12
