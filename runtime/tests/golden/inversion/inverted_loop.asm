; A `while` loop gets a copy of its test before it, and then takes one branch a trip.
ENTER 12
top: LOCAL 8 | LOAD4 | LOCAL 20 | LOAD4 | GEI done
CONST trap(2) | CALL | POP
LOCAL 8 | LOCAL 8 | LOAD4 | CONST 1 | ADD | STORE4
CONST top | JUMP
done: PUSH | LEAVE 12
