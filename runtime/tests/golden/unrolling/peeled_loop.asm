; The first of many trips is copied, and the others reuse its check, its loads and its product.
; Profiled with: 64
ENTER 16
top: LOCAL 12 | LOCAL 12 | LOAD4
LOCAL 24 | LOAD4 | LOAD4 | LOCAL 24 | LOAD4 | CONST 4 | ADD | LOAD4 | MULI
LOCAL 8 | LOAD4 | BXOR | ADD | STORE4
LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1 | ADD | STORE4
LOCAL 8 | LOAD4 | CONST 20 | LTI top
LOCAL 12 | LOAD4 | LEAVE 16
; Memory has room below the stack.
.bss
.zero 70000
