/* counting: tells the estimator what the records show, and puts its answers in the tally. */
#pragma once

#include "budget/estimator.h"
#include "capture/arming.h"
#include "capture/calibrate.h"
#include "capture/tally.h"

struct window_hit {
	uint32_t tid, function, caller;
	bool emulated;
	uint64_t time_ns;
};

/* Set the first group; zero the rest. */
struct counting {
	struct estimator *estimator; /* owned */
	const struct arming *arming;
	struct threads *threads;
	struct tally *tally;
	const struct probe_costs *costs;
	/* What a hit costs now, over its calibrated cost. A shared core makes that drift. Starts
	 * at 1. */
	double cost_factor;

	const volatile struct window_state *window; /* NULL unless one is being recorded */
	uint32_t windows;
	uint64_t samples;
	bool in_second_half;
	ARRAY(struct window_hit) hits; /* in this half */
	uint64_t reported_ns;
	uint64_t unwatched_since_ns; /* 0 unless the scheduler's hooks are off */
	struct idmap programs;	     /* numbers them, by their modules' addresses */
	struct idmap uses; /* has a pair of a program and a module's first function number, if it
			      maps that */
};

void counting_done(struct counting *counting);

/* The records up to the window's start must have been handled. */
void counting_begin_window(struct counting *counting, const volatile struct window_state *window);
void counting_add_hit(struct counting *counting, struct window_hit hit);
/* The records before @time_ns have been handled. Ends the window's halves that end by then. */
void counting_pass_time(struct counting *counting, uint64_t time_ns);

void counting_add_sample(struct counting *counting, uint32_t tid, struct path path);

/* Reports how long @thread has run, or with NULL each thread. */
void counting_report(struct counting *counting, struct recorded_thread *ended, uint64_t time_ns);

void counting_settle(struct counting *counting);

/* After the last settlement, withdraws the counts that the samples belie. */
void counting_check(struct counting *counting);
