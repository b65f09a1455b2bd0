/*
 * estimator: the counts of functions that are too hot to count. It says which to arm in each
 * window, and is told what the windows and the samples showed. It knows no clock and no kernel.
 */
#pragma once

#include "budget/group_choice.h"
#include "budget/settlement.h"

struct estimator;

struct estimator *estimator_new(uint64_t seed);
void estimator_free(struct estimator *estimator); /* accepts NULL */
DEFINE_CLEANUP(struct estimator *, estimator_free)

/* @function goes to the estimated level, or leaves it. */
void estimator_include(struct estimator *estimator, uint32_t function, uint32_t hit_cost_ns,
		       uint64_t time_ns);
/* For one that has been included. */
void estimator_set_hit_cost(struct estimator *estimator, uint32_t function, uint32_t hit_cost_ns);
void estimator_exclude(struct estimator *estimator, uint32_t function, uint64_t time_ns);

void estimator_add_sample(struct estimator *estimator, uint32_t tid, const uint32_t *functions,
			  size_t count);

/* What a thread did since it was last reported, at @start_ns. */
struct progress {
	uint32_t tid;
	uint32_t program; /* any number that stands for the one that it runs */
	uint64_t start_ns, end_ns;
	uint64_t own_ns;      /* running, less all that the capture cost it */
	uint64_t anchor_hits; /* calls of the functions that are counted all the time */
	uint64_t waits;	      /* suspensions that it brought about */
	bool ended;
};

void estimator_add_progress(struct estimator *estimator, const struct progress *progress);

/* Starts the next window. The group's members are functions; it is empty if there is no need. */
struct group estimator_choose(struct estimator *estimator);

struct window_hits {
	uint32_t function, caller, hits;
};

/* One thread in one half of the latest window. */
struct window_half {
	uint32_t tid;
	bool is_second;
	uint64_t running_ns; /* less all costs but those of the window */
	uint64_t anchor_hits, waits;
	double cost_factor; /* what a hit costs now, over its calibrated cost */
	const struct window_hits *hits;
	size_t hit_count;
};

void estimator_add_half(struct estimator *estimator, const struct window_half *half);

/* Calls a nanosecond that @function has at most, in its busiest regime. Negative if unknown. */
double estimator_rate_bound(const struct estimator *estimator, uint32_t function);

/* Gives the counts since the last time, and forgets their evidence. */
void estimator_settle(struct estimator *estimator, struct estimate_sink sink);

/* How many kinds of work it has seen, each of which needs windows. At least 1. */
size_t estimator_regime_count(const struct estimator *estimator);
