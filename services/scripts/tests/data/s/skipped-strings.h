a
#if 0
text "one" more "two"
#endif
b
#ifdef NO
"three"
#else
"four"
#endif
c "five"
#if 0
d
#endif
e
#if 0
"last"
