/*
 * contexts: the path last seen at each pair of code address and stack pointer. The pair nearly
 * always identifies the path, so it stands in for a stack that was too costly to copy.
 */
#pragma once

#include "capture/walker.h"

/* All zeros is an empty one. */
struct contexts {
	struct idmap ids;
	ARRAY(step_array) paths;
	size_t step_count;
};

void contexts_remember(struct contexts *contexts, uint64_t address, uint64_t sp, struct path path);
/* An empty path if there is none. It lasts until the next change to @contexts. */
struct path contexts_recall(const struct contexts *contexts, uint64_t address, uint64_t sp);
void contexts_clear(struct contexts *contexts);
