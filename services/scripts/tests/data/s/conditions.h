#define ONE 1
#if ONE
a
#else
b
#endif
#if 0
c
#elif ONE == 1
d
#else
e
#endif
#ifdef ONE
#ifndef TWO
f
#else
g
#endif
#endif
#if defined(ONE) && !defined TWO
h
#endif
#if 0
#define HIDDEN 1
#undef ONE
#include "s/none.h"
#if 1
i
#else
j
#endif
#endif
HIDDEN ONE
#if 1 && \
  0
k
#endif
#if 1
l
#elif 1
m
#elif 0
n
#else
o
#endif
#if 1
unended
