/* gaps: the processes that ran for a while without probes in an object. */
#pragma once

#include "base/alloc.h"
#include "base/idmap.h"

/* Stands for a process that is not known, or for all of them. */
#define ANY_PID 0

/* Past this many, a gap is kept for ANY_PID, and so casts doubt on every process. */
#define GAPS_MAX 65536

struct gap {
	uint32_t pid, object; /* never NO_ID */
};

/* All zeros is an empty one. */
struct gaps {
	ARRAY(struct gap) list; /* only grows, and has no repeats */
	struct idmap keys;	/* private */
};

void gaps_add(struct gaps *gaps, uint32_t pid, uint32_t object);

/* Whether process @pid may have had a gap in @object. */
bool gaps_in_object(const struct gaps *gaps, uint32_t pid, uint32_t object);
bool gaps_in_process(const struct gaps *gaps, uint32_t pid);

void gaps_done(struct gaps *gaps);
