/* reports: all that the commands do with a file that loads, since they trust what is in it. */
#pragma once

#include "profile/profile.h"

typedef int profile_loader(const char *path, struct profile **ret);

/* Reports, compares, merges and picks. @variant chooses the options. The paths may be the same. */
void report_on_files(profile_loader *load, const char *path, const char *other_path,
		     size_t variant);

void report_timeline_of(const char *path, size_t variant);
