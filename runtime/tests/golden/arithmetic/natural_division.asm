; A byte is not negative, so its signed quotient and remainder by 16 are a shift and a mask.
ENTER 8
CONST 64 | LOAD1 | CONST 16 | DIVI | CONST 64 | LOAD1 | CONST 16 | MODI | BXOR | CONST 255 | BAND | LEAVE 8
