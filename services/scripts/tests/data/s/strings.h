"a" , "" , "a" "b" , "a" /* c */ "b" // d
"c" , 'x' , 'xy' 'z' , '' , '\n' , "it's" , '"' ,
"\a\b\f\n\r\t\v\\\'\"\?" , "\65\066" , "\x41,\x4a" , "\300" , "\xzz" , "a\0b" , "c:\dir" ,
"// not a comment" , "/* nor this */" , "ends in \"" ,
#define S "s"
"a" S "b" , S S ,
"before"
#define LATE 1
"after" LATE
"line"


next
