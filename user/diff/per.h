/* per: the function whose calls a diff divides by. */
#pragma once

#include "diff/diff.h"

/* Sets the diff's per, divisors and is_under_per, or logs why @glob will not do. */
int diff_per_choose(struct diff *diff, const char *glob);
