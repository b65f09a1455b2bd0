/* objects: which files of two captures are the same program or library, renamed or not. */
#pragma once

#include "trace/catalog.h"

/* By object of @from: its counterpart in @to, or NO_ID. The caller frees it. */
uint32_t *diff_objects_pair(const struct catalog *from, const struct catalog *to);

/* The length of a function's name without the suffixes of clones and namesakes. */
size_t diff_stem_length(const char *name);

bool diff_is_address(const char *name);
