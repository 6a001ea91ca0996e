; A game with one player, who walks along x by each usercmd's forwardmove until a wall is in the
; way. GAME_CLIENT_THINK returns x, and GAME_SHUTDOWN writes a log.
    ENTER 40
    LOCAL 48
    LOAD4
    CONST 7
    EQ think
    LOCAL 48
    LOAD4
    CONST 1
    EQ shutdown
    CONST 0
    LEAVE 40

think:
    LOCAL 52
    LOAD4
    ARG 8
    CONST usercmd
    ARG 12
    CONST trap(36)      ; G_GET_USERCMD
    CALL
    POP

    CONST goal
    CONST origin
    LOAD4
    CONST usercmd+21    ; forwardmove
    LOAD1
    SEX8
    CVIF
    ADDF
    STORE4

    CONST trace
    ARG 8
    CONST origin
    ARG 12
    CONST 0
    ARG 16
    CONST 0
    ARG 20
    CONST goal
    ARG 24
    CONST 1023
    ARG 28
    CONST 1
    ARG 32
    CONST trap(24)      ; G_TRACE
    CALL
    POP

    CONST origin
    CONST trace+12      ; endpos
    BLOCK_COPY 12
    CONST origin
    LOAD4
    CVFI
    LEAVE 40

shutdown:
    CONST path
    ARG 8
    CONST file
    ARG 12
    CONST 1
    ARG 16
    CONST trap(10)      ; G_FS_FOPEN_FILE
    CALL
    POP

    CONST farewell
    ARG 8
    CONST 10
    ARG 12
    CONST file
    LOAD4
    ARG 16
    CONST trap(12)      ; G_FS_WRITE
    CALL
    POP

    CONST file
    LOAD4
    ARG 8
    CONST trap(13)      ; G_FS_FCLOSE_FILE
    CALL
    LEAVE 40

.lit
path: .string "games.log"
farewell: .string "game over\n"
.bss
origin: .zero 12
goal: .zero 12
usercmd: .zero 24
trace: .zero 56
file: .zero 4
    .zero 65536
