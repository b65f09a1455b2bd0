/* judge: from the figures of two sides to a verdict on each. */
#pragma once

#include "diff/tally.h"

struct diff_row diff_judge(const struct diff *diff, const struct tally_pair *pair);
