/* trial: what one window showed of one kind of work. */
#pragma once

#include "base/alloc.h"

#define WINDOW_PARTS 8 /* of equal cost */
#define ANCHORS 0 /* the member that stands for all the functions that are counted throughout */

/* The hits of one member. */
struct tally {
	uint32_t member;
	float hit_ns;
	float hits;
	/* Hits near the ends of a full window count for less, and those in the middle for more. */
	float tapered;
	float parts[WINDOW_PARTS];
};

struct trial {
	const struct tally *tallies; /* of ANCHORS, and then of all that were armed, hit or not */
	uint32_t tally_count;
	uint32_t window;
	uint32_t threads;
	double cores;		    /* that its threads kept busy */
	double running_ns, cost_ns; /* the first includes the second */
	double lock_waits;
	double usual_lock_waits; /* in as much running time around it */
	double anchor_rate;	 /* around that time, for each nanosecond of own time */
	double place;		 /* how far into the regime's own time it came, from 0 to 1 */
	uint8_t timed_parts;	 /* a bit for each that took clearly longer than its hits */
	bool is_full;		 /* its hits, and not a time, ended the window */
};

/* Those of one regime, in order of window. */
struct trials {
	ARRAY(struct trial) list;
	ARRAY(struct tally) tallies;
	size_t member_count;
};
