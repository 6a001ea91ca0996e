; `x < 0 ? -x : x` becomes a blend, once it has been seen to go each way.
; Profiled with: -2 -1 1 2
ENTER 12
LOCAL 8 | LOCAL 20 | LOAD4 | CVIF | STORE4
LOCAL 8 | LOAD4 | CONST 0 | GEF done
LOCAL 8 | LOCAL 8 | LOAD4 | NEGF | STORE4
done: LOCAL 8 | LOAD4 | CVFI | LEAVE 12
