#pragma once upon
a
#line 5
#nosuch b
#
c
# define SPACED d
SPACED e #define MID f
MID
#error "why"
$ g $nosuch $
evalint
