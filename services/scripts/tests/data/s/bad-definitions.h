#define
a
#define 5 b
#define F(1) c
#define G(p, p) d
#define H(p q) e
#define I(p
f
#define x 1
#define J(x) x
#define K(y, x) x y
K(m, n)
#undef
#undef 7
G(z) end
