/* latencies: how long each function's whole calls took in each thread, less the probes' cost. */
#pragma once

#include "base/alloc.h"
#include "base/idmap.h"
#include "profile/histogram.h"

/* Further pairs of a thread and a function go untimed. That holds their memory to 1 GiB. */
#define LATENCIES_MAX (1U << 18)

struct latency {
	uint32_t root; /* of its thread's tree */
	uint32_t function;
	struct histogram histogram;
};

/* All zeros is an empty one. */
struct latencies {
	ARRAY(struct latency) list;
	struct idmap ids;
	size_t buckets; /* in all the histograms */
};

/* Finds or adds, and gives its index. NO_ID if there are too many. */
uint32_t latencies_get(struct latencies *latencies, uint32_t root, uint32_t function);
void latencies_add(struct latencies *latencies, uint32_t root, uint32_t function,
		   const struct histogram *part);

/* Follows the roots to their new numbers, which several may share. NO_ID drops one. */
void latencies_move(struct latencies *latencies, const uint32_t *moved);
void latencies_done(struct latencies *latencies);
