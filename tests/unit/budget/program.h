/*
 * program: a simulated target for the estimator, whose true counts are known.
 *
 * Its threads repeat a request, which is a list of calls. A window finds a thread at any point of
 * one, and each hit holds the thread up, until the hits have cost enough.
 */
#pragma once

#include "budget/counts/estimator.h"

#define MAX_FUNCTIONS 160
#define MAX_THREADS 2
#define ANCHOR (MAX_FUNCTIONS - 1) /* the function that is counted all the time */
#define SIMULATED_HIT_NS 1200

struct simulated_call {
	uint32_t function, caller;
	double at_ns;	/* of own time, from the request's start */
	double chance;	/* that a request makes it */
	double spin_ns; /* it is repeated until this much time has passed, probed or not */
};

struct request {
	ARRAY(struct simulated_call) calls;
	double length_ns;
	uint32_t stack; /* any number that stands for how it looks in samples */
	uint32_t shown; /* a function that is in each of its samples */
};

/* All zeros but for the first request is one steady thread on a quiet machine. */
struct program {
	struct request requests[2];
	double phase_ns[MAX_THREADS]; /* after which a thread changes to the other request */
	bool has_second_thread;	      /* which starts with the second request */
	double true_hit_ns;	      /* if the calibration is off */
	double stalled_share;	      /* of the windows, in which the machine stops for 3 ms */
	double timer_ns;	      /* if the anchor goes by the clock: its period */
	double lock_gap_ns; /* the own time from one of its waits for a lock to the next, or 0 */
	double waits_for_each_hit;    /* that a probe under a lock adds */
	uint32_t ties[MAX_FUNCTIONS]; /* or 0 */
	uint32_t longest;	      /* a function that is in every sample, as function 0 is */
};

struct simulated_count {
	double truth, calls, below, above, scale_error;
	double by_first_caller;
	bool is_open;
	enum openness openness;
};

struct outcome {
	struct simulated_count counts[MAX_THREADS + 1][MAX_FUNCTIONS]; /* the last are the sums */
};

/* @count calls, evenly from @from_ns to @to_ns. Every fourth is by caller 0, and the rest by 1. */
void request_add_calls(struct request *request, uint32_t function, size_t count, double from_ns,
		       double to_ns, double chance);
void program_done(struct program *program);

/* A capture of @seconds, with ten windows in each. */
struct outcome program_capture(const struct program *program, double seconds, uint64_t seed);

bool count_holds(const struct simulated_count *count);
