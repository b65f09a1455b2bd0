/* rate_solver: one fit of rates to trials. */
#pragma once

#include "budget/rate_fit.h"

#define PARTS 10 /* of the windows */

/* Which trials to use, and how. */
struct variant {
	double cost_factor;
	uint32_t omitted_part; /* or PARTS */
	bool first_halves_only;
};

/* Improves @rates; those that are zero start from the clock's word. @ret may be NULL. */
void rates_solve(const struct fit_input *input, struct variant variant, int rounds, double *rates,
		 struct rate *ret);
