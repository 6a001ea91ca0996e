; `bit ? node->left : node->right` loads both. The next branch keeps its arm, whose proof needs it.
; Profiled with: 0 1 2 3
ENTER 12
LOCAL 20 | LOAD4 | CONST 1 | BAND | CONST 0 | EQ right
LOCAL 8 | LOCAL 24 | LOAD4 | LOAD4 | STORE4 | CONST chosen | JUMP
right: LOCAL 8 | LOCAL 24 | LOAD4 | CONST 4 | ADD | LOAD4 | STORE4
chosen: LOCAL 20 | LOAD4 | CONST 2 | GEU done
LOCAL 8 | LOCAL 20 | LOAD4 | CONST 64 | ADD | LOAD1 | STORE4
done: LOCAL 8 | LOAD4 | LEAVE 12
