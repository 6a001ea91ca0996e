.version 2
vmMain: ENTER 16 ; a comment
    CONST greeting+1
    ARG 8
    CONST trap(0) # another
    CALL
    CONST -2.5e3
    LTF done
    LOCAL 0x18
    LOAD4
    CONST 2
    LSH
    CONST table-4
    ADD
    LOAD4
    JUMP
done: push
    LEAVE 16
.padding 2
.data
table: .word done, done, 1.5
.lit
greeting: .string "a\n\x01\"\\"
.ascii "b"
.byte 1, 255
.bss
.zero 65536
.targets
.word done
.trailer
.byte 7
