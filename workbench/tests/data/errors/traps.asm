code
equ print -1
equ command_word -10
equ point_contents -26
equ fill -101
equ copy -102
