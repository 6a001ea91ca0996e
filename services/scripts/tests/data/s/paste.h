#define CAT(a, b) a ## b
#define THREE(a, b, c) a ## b ## c
#define xy found
CAT(x, y) CAT(n, 12) CAT("a", "b") THREE(p, q, 1.5) CAT(a b, c d)
CAT(1, 2) ; CAT(a, +) ;
#define FRONT ## a
#define BACK a ##
#define LONE(a) # b a
LONE(1)
