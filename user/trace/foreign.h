/* foreign: what a file that is neither a trace nor a profile was probably meant to be. */
#pragma once

#include "base/macros.h"

/* From the first @size bytes of a file, gives "is ...; remedy", to follow the file's name. */
const char *foreign_describe(const char *start, size_t size);
