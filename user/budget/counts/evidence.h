/* evidence: what has been gathered on the estimated functions since it was last settled. */
#pragma once

#include "base/idmap.h"
#include "budget/counts/trial.h"

/* A function that has been at the estimated level. The first is ANCHORS, which is none. */
struct member {
	uint32_t function;
	uint32_t name_in_samples;
	uint32_t hit_ns, probes;
	uint32_t leader; /* of the members that are called just as often; or itself */
	uint32_t windows;
	uint64_t first_calls; /* that its probe had seen when it came */
	/* When it went to that level, when it left, and so on. An odd number if it is there now. */
	u64_array changes_ns;
	u64_array gaps_ns; /* likewise, for the parts of that time in which it had no probe */
};

/* A stretch of one thread's time, with enough samples to tell its regime. */
struct slice {
	uint32_t tid, program;
	uint32_t regime;	 /* NO_ID without samples */
	uint32_t previous, next; /* the thread's neighbouring slices, or NO_ID */
	uint64_t start_ns, end_ns;
	uint64_t own_ns, anchor_hits, lock_waits;
};

struct caller_hits {
	uint32_t member;
	uint32_t caller; /* any number that stands for one */
	uint32_t hits;
	uint32_t observations; /* that had some */
};

struct span_of {
	uint32_t first, count;
};

/* One thread in one window. */
struct observation {
	uint32_t tid, slice;
	double running_ns, cost_ns, lock_waits;
	uint8_t timed_parts;
	struct span_of tallies; /* of the members that it hit */
	struct span_of callers;
};

struct past_window {
	struct span_of armed, observations;
	double length_ns, cost_ns, cost_factor;
	bool is_full;
};

struct evidence {
	ARRAY(struct member) members;
	ARRAY(struct slice) slices;
	ARRAY(struct past_window) windows;
	u32_array armed;
	ARRAY(struct observation) observations;
	ARRAY(struct tally) tallies;
	ARRAY(struct caller_hits) caller_hits;
};

struct member_hit {
	uint32_t tid, member, caller;
	uint32_t cost_ns;
	uint64_t time_ns;
};

/*
 * Adds @window, whose armed members and observations have been pushed, and fills in the rest from
 * @hits. Those come in order of time.
 */
void evidence_add_window(struct evidence *evidence, struct past_window window,
			 const struct member_hit *hits, size_t hit_count);

/* Whether @seen is of @regime, and not near a change of regime unless @takes_unsteady. */
bool evidence_is_of(const struct evidence *evidence, const struct observation *seen,
		    uint32_t regime, bool takes_unsteady);

/* By member. The caller frees the result. */
uint32_t *evidence_leaders(const struct evidence *evidence);
/* Each member's hits go to its leader, as @leaders gives it. */
struct trials evidence_trials(const struct evidence *evidence, uint32_t regime,
			      const uint32_t *leaders);
void trials_done(struct trials *trials);

/* Drops all but the members. */
void evidence_forget(struct evidence *evidence);
void evidence_done(struct evidence *evidence);
