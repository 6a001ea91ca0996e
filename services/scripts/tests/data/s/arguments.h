#define ONE(a) [ a ]
#define TWO(a, b) [ a | b ]
ONE((a)) ;
ONE(((a))) ;
ONE(f(a, b) c) ;
TWO((a, b), c) ;
TWO(, b) ; TWO(a) ; TWO(a, ) ; ONE() ;
ONE(a, b) ;
ONE x ;
ONE(a
