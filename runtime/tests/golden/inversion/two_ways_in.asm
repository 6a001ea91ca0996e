; `if (n > 9) n = 9; while (n--) words[n] = 0;` Both ways in pass one copy of the test, so the loop
; is not tangled, and the test after it is still decided.
ENTER 12
LOCAL 20 | LOAD4 | CONST 9 | LEU top
LOCAL 20 | CONST 9 | STORE4
top: LOCAL 20 | LOAD4 | CONST 0 | EQ done
LOCAL 20 | LOCAL 20 | LOAD4 | CONST 1 | SUB | STORE4
LOCAL 20 | LOAD4 | CONST 2 | LSH | CONST 64 | ADD | CONST 0 | STORE4
CONST top | JUMP
done: LOCAL 20 | LOAD4 | CONST 0 | EQ end
CONST trap(2) | CALL | POP
end: PUSH | LEAVE 12
