; Only the constant address and the frame slot lose their mask, however plain the other's bounds.
ENTER 12
CONST 64 | LOAD1 | CONST 128 | ADD | LOAD1 | ARG 8
CONST trap(0) | CALL | LEAVE 12
