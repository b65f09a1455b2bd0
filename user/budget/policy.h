/*
 * policy: which functions keep probes that are always on. It is told what they cost, and answers
 * with their levels. It knows no clock and no kernel.
 */
#pragma once

#include "base/alloc.h"
#include "base/idmap.h"
#include "levels.h"

/* A function that has been hit. The others cost nothing, so the policy need not know them. */
struct subject {
	uint32_t id;
	enum level level;
	enum level best_level; /* that it may be raised to */
	bool needs_returns;    /* its entry probe alone cannot count it */
	uint32_t counted_ns;   /* what a call costs at that level */
	uint32_t traced_ns;    /* about the same for this one */
	double estimated_rate; /* at most, for each ns of CPU time; negative if unknown
				*/
	bool changed;	       /* the caller clears it once it has acted on the level */
	/* Private. */
	double burst_calls, burst_ns;	/* since the probes last had all their slack */
	double recent_calls, recent_ns; /* in about the last second */
	uint64_t raise_after_ns;
	uint32_t demotions;
};

struct policy {
	ARRAY(struct subject) subjects;
	struct idmap subject_ids;
	double slack_ns;   /* what the probes may cost, at once, before some must go */
	double busy_cores; /* the caller keeps it up to date */
	bool sharing;	   /* not all is traced, so samples and windows need most of the budget */
	/* Private. */
	bool on_credit;
	uint64_t time_ns;
	double burst_elapsed_ns;
	double watched_ns; /* what the calls since policy_begin_watch() would cost if traced */
};

/* @allowance is the ledger's. @credit_ns may be spent on top of it. */
struct policy policy_new(double allowance, uint64_t credit_ns);
void policy_done(struct policy *policy);

struct subject *policy_find(const struct policy *policy, uint32_t id); /* or NULL */
struct subject *policy_add(struct policy *policy, struct subject subject);
void policy_observe(struct policy *policy, struct subject *subject, uint64_t calls,
		    uint64_t cost_ns);

/* Lowers the levels of the costliest, if what was observed in @elapsed_ns has used the slack up. */
void policy_review(struct policy *policy, uint64_t elapsed_ns, double allowance);

/* Raises the levels of at most @limit functions for which there is room. */
void policy_raise(struct policy *policy, double allowance, size_t limit);

/* Call when the last function has begun to be counted. */
void policy_begin_watch(struct policy *policy);

enum verdict {
	VERDICT_OPEN,
	VERDICT_ALL_FITS,
	VERDICT_MUST_SHARE
};

/* Whether all could be traced, going by the calls since the first and the last were counted. */
enum verdict policy_judge_survey(const struct policy *policy, uint64_t since_first_ns,
				 uint64_t since_last_ns, double allowance);

/* If they must share: the probes lose their slack, so the costliest go at their next burst. */
void policy_start_sharing(struct policy *policy);

/* For a cost that no function is to blame for. */
void policy_spend_credit(struct policy *policy, uint64_t cost_ns);
