/* glob: shell patterns on names. A name always matches itself, and an empty one matches nothing. */
#pragma once

#include <stdbool.h>

bool glob_matches(const char *glob, const char *name);

/* A demangled name, with or without its parameters. */
bool glob_matches_signature(const char *glob, const char *name);
