/* evidence: what has been gathered on the estimated functions since it was last settled. */
#pragma once

#include "base/idmap.h"
#include "budget/rate_fit.h"
#include "budget/regimes.h"

/* A function that has been at the estimated level. */
struct member {
	uint32_t function;
	/* When it went to that level, when it left, and so on. An odd number if it is there now. */
	u64_array changes_ns;
};

/* A stretch of one thread's time, with enough samples to tell its regime. */
struct slice {
	uint32_t tid, program;
	uint32_t regime;	 /* NO_ID without samples */
	uint32_t previous, next; /* the thread's neighbouring slices, or NO_ID */
	uint64_t start_ns, end_ns;
	uint64_t own_ns, anchor_hits, waits;
};

struct caller_hits {
	uint32_t member;
	uint32_t caller; /* any number that stands for one */
	uint32_t hits;
};

/* One thread in one half of a window. */
struct observation {
	uint32_t slice, window;
	bool second_half;
	uint64_t running_ns, anchor_hits, waits;
	double cost_factor;
	size_t first_member, member_count; /* in member_hits */
	size_t first_caller, caller_count; /* in caller_hits */
};

struct evidence {
	ARRAY(struct member) members;
	u32_array hit_cost_ns; /* by member */
	ARRAY(struct slice) slices;
	ARRAY(struct observation) observations;
	ARRAY(struct member_hits) member_hits;
	ARRAY(struct caller_hits) caller_hits;
};

/* The observations of one regime, ready to fit. They point into the evidence. */
struct regime_trials {
	ARRAY(struct trial) trials;
	u32_array observations; /* by trial */
	struct fit_input input;
};

/* With @steady_only, leaves out those near a change of regime, unless most are. */
struct regime_trials evidence_trials(const struct evidence *evidence, uint32_t regime,
				     bool steady_only);
void regime_trials_done(struct regime_trials *trials);

/* Drops all but the members. */
void evidence_forget(struct evidence *evidence);
void evidence_done(struct evidence *evidence);
