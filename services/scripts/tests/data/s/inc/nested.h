


nested
#include "s/inc/values.h"
"tail"