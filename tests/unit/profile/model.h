/* model: fprof's accounting at its plainest, with a real stack and a table of edges. */
#pragma once

#include "stream.h"

struct edge {
	uint64_t cnt, acc, own;
};

struct edge_table {
	struct edge edges[STREAM_THREADS + 1][STREAM_FUNCTIONS]
			 [STREAM_FUNCTIONS]; /* tid, caller, callee */
};

/* The caller frees both. */
struct edge_table *model_edges(const event_array *events);
struct edge_table *profile_edges(const struct profile *profile);
