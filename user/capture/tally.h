/* tally: the calls that are no events of their own, summed by thread and edge. */
#pragma once

#include "budget/settlement.h"
#include "capture/paths.h"

struct tallied_edge {
	uint32_t tid, function, caller; /* the last two are catalog ids */
	double calls, count_error, edge_error;
};

/* Set emitter; zero the rest. */
struct tally {
	struct emitter *emitter;
	ARRAY(struct tallied_edge) edges;
	struct idmap edge_numbers, ids;
};

/* One number for a caller and how sure it is. */
uint32_t tally_caller_key(struct tally *tally, struct caller caller);

/* Takes @estimate's function as a catalog id, and its caller as a key or NO_ID. */
void tally_add(struct tally *tally, const struct estimate *estimate);

/* For a call that has an event, but whose caller may not be the one that it shows. */
void tally_doubt(struct tally *tally, uint32_t tid, struct function *function,
		 struct caller caller);

/* Emits the sums, and starts again. */
void tally_flush(struct tally *tally);
void tally_done(struct tally *tally);
