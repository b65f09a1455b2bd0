/*
 * totals: the limit on all that a profile adds up to. Under it, no sum or difference of its figures
 * can wrap, so reports need no checks of their own.
 */
#pragma once

#include "profile/profile.h"

#define TOTAL_MAX ((uint64_t)INT64_MAX)
#define TOTAL_MAX_THREADS ((uint64_t)INT32_MAX)

/* Both log a failure, in which @path names @profile. */
int totals_check(const struct profile *profile, const char *path);
int totals_check_merge(const struct profile *sum, const struct profile *profile, const char *path);

/* For one who has found an excess on the way to a profile. Logs, and returns -EOVERFLOW. */
int totals_refuse_times(const char *path);
int totals_refuse_amounts(const char *path);
