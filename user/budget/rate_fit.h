/*
 * rate_fit: how often functions are called when nothing probes them, from windows in which they
 * were.
 *
 * A probe costs hundreds of times what a hot function does, so the length of a window says nothing
 * about how much of the program's own time it covered. But the functions in it share that unknown
 * time, so their hits give the ratios of their rates. Windows of cool functions can be timed, and
 * hold functions that are counted all the time. They fix the scale, and the ratios carry it up.
 */
#pragma once

#include "base/alloc.h"

struct member_hits {
	uint32_t member;
	uint32_t hits;
};

/* One thread in one half of a window. */
struct trial {
	const struct member_hits *members; /* all that were armed, hit or not */
	uint32_t member_count;
	uint32_t window;
	bool second_half;
	double running_ns;  /* with the cost of the hits */
	double cost_factor; /* what a hit cost then, over its calibrated cost */
	/* Calls of the functions that are counted all the time, and their known rate. */
	double anchor_hits, anchor_rate;
};

struct rate {
	double value;	    /* calls for each nanosecond of the thread's own time */
	double error;	    /* the half-width of a 95% interval, in the same unit */
	double exposure_ns; /* the own time in which it was armed */
	double steadiness; /* 1 if its hits scatter no more than chance explains; less for bursts */
	uint64_t hits;
	uint32_t windows, windows_hit;
	bool unbounded; /* nothing ties it to a time: the value may be wrong many times over */
};

struct fit_input {
	const struct trial *trials;
	size_t trial_count;
	const uint32_t *hit_cost_ns; /* by member */
	size_t member_count;
};

/* Quick, and without errors. Starts from the values in @rates that are above zero. */
void rates_refine(const struct fit_input *input, struct rate *rates);

void rates_fit(const struct fit_input *input, struct rate *rates);
