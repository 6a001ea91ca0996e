; A check and a way that was left out each store their variables, and go to one shared block with
; their own number. The local that holds a constant needs no store.
; Profiled with: 64
ENTER 12
LOCAL 8 | CONST 7 | STORE4
LOCAL 20 | LOAD4 | LOAD4 | LOCAL 20 | LOAD4 | CONST 4 | ADD | LOAD4 | EQ same
LOCAL 20 | LOAD4 | CONST 1 | GTU same
LOCAL 20 | LOAD4 | CONST 4 | MULI | CONST table | ADD | LOAD4 | JUMP
one: CONST 10 | LEAVE 12
same: LOCAL 8 | LOAD4 | LEAVE 12
.data
table: .word one, same
.bss
.zero 70000
