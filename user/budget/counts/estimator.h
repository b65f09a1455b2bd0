/*
 * estimator: the counts of functions that are too hot to count. It says which to arm in each
 * window, and is told what the windows and the samples showed. It knows no clock and no kernel.
 *
 * A probe costs hundreds of times what a hot function does, so its hits per second mean nothing.
 * But functions that are probed together are slowed together, and the ratios of their hits hold. A
 * function's rate is its calls for each nanosecond of own time, which is the time that a thread
 * runs, less what the capture costs it. The steps are:
 *
 *   regimes.h       sorts each slice of a thread's time into a kind of work, by its samples
 *   group_choice.c  chooses the functions of a window, which comes at a random time
 *   evidence.c      tapers the window's hits, and makes trials of them
 *   twins.c         joins functions that are always called equally often, as ties do
 *   rate.c          measures one function against a yardstick, with the equations
 *   ladder.c        does that for all the functions of a regime, from the coolest up
 *   scale.c         finds the one factor that turns those ratios into rates
 *   settlement.c    multiplies rates by time, and shares the counts among callers
 *
 * No estimate can allow for a phase in which neither a window nor a sample fell.
 */
#pragma once

#include "budget/counts/group_choice.h"
#include "budget/counts/settlement.h"

struct estimator;

struct estimator *estimator_new(uint64_t seed);
void estimator_free(struct estimator *estimator); /* accepts NULL */
DEFINE_CLEANUP(struct estimator *, estimator_free)

struct newcomer {
	uint32_t function;
	uint32_t tie; /* any number that it shares with those that are called just as often */
	uint32_t name_in_samples;
	uint32_t hit_ns, probes;
	uint64_t calls; /* that its probe has seen */
	uint64_t
		gap_ns; /* for which it had no probe. Its rate is taken to hold for that time too */
};

/* A function goes to the estimated level, or leaves it. */
void estimator_include(struct estimator *estimator, const struct newcomer *newcomer,
		       uint64_t time_ns);
void estimator_exclude(struct estimator *estimator, uint32_t function, uint64_t time_ns);

/* The innermost function comes first. */
void estimator_add_sample(struct estimator *estimator, uint32_t tid, const uint32_t *functions,
			  size_t count);

/* What a thread did since it was last reported, at @start_ns. */
struct progress {
	uint32_t tid;
	uint32_t program; /* any number that stands for the one that it runs */
	uint64_t start_ns, end_ns;
	uint64_t own_ns;      /* running, less all that the capture cost it */
	uint64_t anchor_hits; /* calls of the functions that are counted all the time */
	uint64_t lock_waits;  /* outside windows */
	bool ended;
};

void estimator_add_progress(struct estimator *estimator, const struct progress *progress);

/* Starts the next window. The group's members are functions; it is empty if there is no need. */
struct group estimator_choose(struct estimator *estimator);

struct window_hit {
	uint32_t tid;
	uint32_t function; /* NO_ID for an anchor */
	uint32_t caller;   /* any number that stands for one */
	uint64_t time_ns;
};

/* In the latest window. Hits come in order of time. */
void estimator_add_hit(struct estimator *estimator, struct window_hit hit);
/* @running_ns is less all costs but those of the window. */
void estimator_add_runner(struct estimator *estimator, uint32_t tid, uint64_t running_ns,
			  uint64_t lock_waits);

struct window_end {
	uint64_t length_ns;
	double cost_factor; /* what a hit costs now, over its calibrated cost */
	bool is_full;	    /* its hits ended it, and not a time */
};

void estimator_end_window(struct estimator *estimator, struct window_end end);

/* Calls a nanosecond that @function has at most, in its busiest regime. Negative if unknown. */
double estimator_rate_bound(const struct estimator *estimator, uint32_t function);

/* Gives the counts since the last time, and forgets their evidence. */
void estimator_settle(struct estimator *estimator, struct estimate_sink sink);
