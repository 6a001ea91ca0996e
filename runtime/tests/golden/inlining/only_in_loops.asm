; A callee that lets an address escape stays a call, unless the call is in a loop.
ENTER 12
CONST callee | CALL | POP
top: CONST callee | CALL | CONST 0 | NE top
PUSH | LEAVE 12
callee: ENTER 16
LOCAL 12 | ARG 8 | CONST trap(0) | CALL | LEAVE 16
