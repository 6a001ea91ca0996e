#define EMPTY
a EMPTY b
"s" EMPTY c
#ifdef EMPTY
defined
#endif
