#else
a
#endif
b
#elif 1
c
#if 1
#else
#else
d
#if UNKNOWN
e
#if
f
#if "s"
g
#ifdef 1
h
#if 0
#error stop
#endif
i
