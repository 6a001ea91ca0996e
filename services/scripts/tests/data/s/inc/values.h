#ifndef VALUES
#define VALUES
#define VALUE 42
first
#endif