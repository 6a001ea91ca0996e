code
equ print -1
equ error -2
equ command_word -10
equ locate_game_data -16
equ copy -102
