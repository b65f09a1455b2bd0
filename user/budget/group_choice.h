/* group_choice: which functions to count together in the next window. */
#pragma once

#include "budget/rate_fit.h"

#define LEAST_WINDOWS_HIT 3 /* for a count that can be believed */
#define MAX_GROUP 40

struct group {
	uint32_t members[MAX_GROUP]; /* coolest first, which is the cheapest order to arm them in */
	uint32_t count;
};

/* A function that may be chosen. */
struct candidate {
	uint32_t member;
	uint32_t hit_cost_ns;
	const struct rate *rate; /* as far as it is known */
	double guess;		 /* private */
};

/* Reorders @candidates. */
struct group group_choose(struct candidate *candidates, size_t count, uint64_t *random);
