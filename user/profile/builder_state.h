/* builder_state: what the builder's own files share. */
#pragma once

#include "profile/node_index.h"
#include "profile/pools.h"
#include "profile/tallies.h"

enum frame_flag {
	FRAME_JOINED = 1 << 0,	/* made by a tail call: the frame below leaves with it */
	FRAME_INNER = 1 << 1,	/* it earns no ACC, so a tail call can take its place */
	FRAME_DAMAGED = 1 << 2, /* its node is marked, and so are those below */
};

struct frame {
	uint32_t node;
	uint32_t site; /* of the calls that it makes */
	uint32_t function;
	uint32_t flags; /* enum frame_flag */
};

struct thread {
	ARRAY(struct frame) stack; /* the first frame is the root, and never leaves */
	uint64_t time_ns;	   /* of its last event */
	uint64_t owed_probe_ns;	   /* reported while it was scheduled out */
	uint32_t suspend;	   /* the node that it waits in, or NO_ID while it runs */
	uint32_t initial_calls_wanted;
	bool sampling;	   /* its running time is pooled */
	bool awaits_entry; /* its spawn pushed a frame whose call may yet come */
	/* A function's outermost frame. Filled on demand, for the first `indexed` frames. */
	struct idmap outermost;
	size_t indexed;
};

struct builder {
	struct profile *profile;
	struct node_index index;
	ARRAY(struct thread) threads; /* in the order of the profile's */
	struct idmap thread_ids;
	struct pools pools;
	struct tallies tallies;
	uint64_t first_ns;
	size_t frame_capacity;
	uint32_t node_limit;
};

static inline struct profile_node *node_at(struct builder *builder, uint32_t node)
{
	return &builder->profile->nodes.items[node];
}

/* Makes the node for a call from the top frame along a path that is new. */
uint32_t builder_new_callee(struct builder *builder, struct thread *thread, uint32_t function);
