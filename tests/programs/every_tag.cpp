// The same program, built by the C++ wrapper with its libraries.
#include "every_tag.c"
