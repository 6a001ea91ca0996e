; In each function the last load can reach just outside memory, which is 65,536 bytes.
; x and y are the words at addresses 0 and 4.

; A table that ends one byte late
ENTER 8
CONST 0 | LOAD4 | CONST 15 | BAND | CONST 65521 | ADD | LOAD1 | LEAVE 8

; A word that starts in memory and ends past it
ENTER 8
CONST 0 | LOAD4 | CONST 15 | BAND | CONST 65519 | ADD | LOAD4 | LEAVE 8

; A table that starts one byte early
ENTER 8
CONST 0 | LOAD4 | CONST 15 | BAND | CONST 1 | SUB | LOAD1 | LEAVE 8

; A negative index, which zero extension would make huge
ENTER 8
CONST 0 | LOAD4 | SEX8 | CONST 1000 | ADD | LOAD1 | LEAVE 8

; The word below the frame
ENTER 8
LOCAL -4 | LOAD4 | LEAVE 8

; The word above vmMain's arguments
ENTER 8
LOCAL 68 | LOAD4 | LEAVE 8

; The word before a pointer
ENTER 8
LOCAL 16 | LOAD4 | CONST 4 | SUB | LOAD4 | LEAVE 8

; A shift that overflows
ENTER 8
CONST 0 | LOAD4 | CONST 0x40000010 | MODU | CONST 2 | LSH | LOAD1 | LEAVE 8

; A halfword
ENTER 8
CONST 0 | LOAD2 | CONST 65000 | ADD | LOAD1 | LEAVE 8

; A signed byte
ENTER 8
CONST 0 | LOAD4 | SEX8 | LOAD1 | LEAVE 8

; A difference
ENTER 8
CONST 0 | LOAD4 | CONST 15 | BAND | CONST 4 | LOAD4 | CONST 15 | BAND | SUB | LOAD1 | LEAVE 8

; The bits that two negative words share
ENTER 8
CONST 0 | LOAD4 | CONST 4 | LOAD4 | BAND | CONST 16 | RSHI | LOAD1 | LEAVE 8

; Bits from either of two words
ENTER 8
CONST 0 | LOAD4 | CONST 8 | BAND | CONST 4 | LOAD4 | CONST 7 | BAND | BOR | CONST 65527 | ADD | LOAD1 | LEAVE 8

; A signed remainder
ENTER 8
CONST 0 | LOAD4 | CONST 10 | MODI | LOAD1 | LEAVE 8

; A signed shift
ENTER 8
CONST 0 | LOAD4 | CONST 24 | RSHI | LOAD1 | LEAVE 8

; A test that lets its limit through
ENTER 8
CONST 0 | LOAD1 | CONST 16 | LEI read1
PUSH | LEAVE 8
read1: CONST 0 | LOAD1 | CONST 65520 | ADD | LOAD1 | LEAVE 8

; A signed test, which lets negative words through
ENTER 8
CONST 0 | LOAD4 | CONST 16 | LTI read2
PUSH | LEAVE 8
read2: CONST 0 | LOAD4 | LOAD1 | LEAVE 8

; An unsigned test against a limit that may be negative
ENTER 8
CONST 0 | LOAD4 | CONST 4 | LOAD4 | SEX8 | LTU read3
PUSH | LEAVE 8
read3: CONST 0 | LOAD4 | LOAD1 | LEAVE 8

; A test with the index on its greater side
ENTER 8
CONST 4 | LOAD1 | CONST 0 | LOAD4 | LTU read4
PUSH | LEAVE 8
read4: CONST 0 | LOAD4 | LOAD1 | LEAVE 8

; The way that a test does not take
ENTER 8
CONST 0 | LOAD4 | CONST 16 | LTU small
CONST 0 | LOAD4 | LOAD1 | LEAVE 8
small: PUSH | LEAVE 8

; A value that is small on one path only
ENTER 12
LOCAL 8 | CONST 1 | STORE4
CONST 4 | LOAD4 | CONST 0 | EQ assigned
CONST trap(2) | CALL | POP | LOCAL 8 | CONST 0 | LOAD4 | STORE4
assigned: LOCAL 8 | LOAD4 | LOAD1 | LEAVE 12

; A test that one path passes
ENTER 8
CONST 0 | LOAD4 | CONST 16 | LTU tested
CONST 64 | CONST 0 | STORE4
tested: CONST 0 | LOAD4 | LOAD1 | LEAVE 8

; A product that is small only where it was last used
ENTER 8
CONST 64 | CONST 0 | LOAD4 | CONST 4 | MULI | STORE4
CONST 0 | LOAD4 | CONST 16 | GEU after
CONST 68 | CONST 0 | LOAD4 | CONST 4 | MULI | STORE4
after: CONST 0 | LOAD4 | CONST 4 | MULI | LOAD1 | LEAVE 8

; A counter that may step down
ENTER 12
top: LOCAL 8 | LOCAL 8 | LOAD4 | LOCAL 8 | LOAD4 | LOAD1 | SEX8 | ADD | STORE4
LOCAL 8 | LOAD4 | CONST 100 | LTI top
PUSH | LEAVE 12
