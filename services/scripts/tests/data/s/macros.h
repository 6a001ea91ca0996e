#define A 1
#define B A + A
#define TWICE(a) a a
#define PAIR(a, b) b , a
#define SPACED (a) a
#define NONE() none
#define LONG one \
  two \
  three
B TWICE(x) PAIR(1 2, "s") SPACED NONE() LONG
TWICE(B) PAIR(
  first,
  second
) ;
TWICE(TWICE) (y) ;
#undef A
B
#define A 2
#define A 3
B
#undef NEVER
#define SELF a SELF b
SELF
#define CALL TWICE
CALL(z)
__LINE__ __FILE__ __DATE__
