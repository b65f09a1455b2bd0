/* store: profiles from and to files. Failures are logged, with the remedy. */
#pragma once

#include "profile/profile.h"

/* Reads a profile or a trace, whichever @path holds. A trace cut short gives a warning. */
int profile_load(const char *path, struct profile **ret);
int profile_load_script(const char *path, struct profile **ret);

/* Write errors stay in @stream, for its owner to report. */
void profile_save(const struct profile *profile, FILE *stream);
