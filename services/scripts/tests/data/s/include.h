a
#include "s/inc/values.h"
VALUE
#include <s/inc/values.h>
#include "s\\inc//nested.h"
b
#include "values.h"
c
#include "s/include.h"
d
#include "s/inc/unended.h"
e
#include "s/inc/broken.h"
f
#include "s/empty.h"
#include <s/inc/nested.h
g
#include
h
#include 5
i
