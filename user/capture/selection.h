/* selection: which functions the user asked for. */
#pragma once

#include "base/alloc.h"

/* Each is a list of globs. */
struct selection {
	string_array only, exclude, objects, collectors;
};
