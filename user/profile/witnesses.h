/*
 * witnesses: unwatched waits, shared among the watched ones that stand for them.
 *
 * Of unwatched waits only the number and the sum are known, and the frame that was on top. Their
 * witnesses are at or below that frame, so sharing them changes the ACC of neither it nor those
 * above.
 */
#pragma once

#include "base/scatter.h"
#include "profile/node_index.h"

/* Witnesses are summed by each of these, and those of one watch are a batch. */
enum measure {
	BY_TIME,
	BY_COUNT,
	MEASURE_COUNT
};

struct unwatched_pool {
	uint32_t frame;
	uint32_t first_in_watch; /* a claim, or NO_ID */
	uint64_t count, time_ns;
	uint64_t watches, watch_ns; /* how many, and when the latest began */
	struct scatter all[MEASURE_COUNT];
	double paid[MEASURE_COUNT];
};

/* The witnesses of one pool that have one suspend node. */
struct witness_claim {
	uint32_t pool, node;
	uint32_t next_in_watch;
	struct scatter own[MEASURE_COUNT];
};

/* All zeros is an empty one. */
struct witnesses {
	ARRAY(struct unwatched_pool) pools;
	ARRAY(struct witness_claim) claims;
	struct idmap pool_ids, claim_ids;
	struct waits parts; /* their `node` is a claim */
};

/* Takes @count waits of @time_ns in all, in the node @frame. */
void witnesses_add_unwatched(struct witnesses *witnesses, uint32_t frame, uint64_t count,
			     uint64_t time_ns);

/* @wait began at @start_ns, and stands for some of those in @frame. */
void witnesses_add(struct witnesses *witnesses, uint32_t frame, uint64_t start_ns,
		   struct wait wait);

/* Puts the unwatched waits in the tree, with at most a new node for each pool, and starts anew. */
void witnesses_share(struct witnesses *witnesses, struct node_index *index);
void witnesses_done(struct witnesses *witnesses);
