/*
 * arming: the probes that are always on.
 *
 * A link closes whole, so a module's functions are split into shards, each with links of its own.
 * To change one function's level, its shard is armed anew before the old links close. The others
 * miss no call, and their breakpoints stay in place.
 */
#pragma once

#include "capture/attach.h"
#include "capture/kernel.h"
#include "capture/process.h"

struct shard {
	const struct process *process;
	struct function *functions;
	uint32_t function_count;
	uint32_t generation;
	uint32_t probe_count;
	bool pending; /* some function wants another level */
	bool urgent;  /* a lower one */
	struct links links;
};

/* Set the first group; zero the rest. */
struct arming {
	struct kernel *kernel;
	bool whole_modules; /* levels will not change, so one shard does for each */
	bool some_untraced; /* so optional sites are needed; shards that are armed already go
			       without */

	ARRAY(struct function *) functions; /* by their numbers in records */
	ARRAY(struct shard) shards;
	size_t pending_shards;
};

static inline uint32_t function_number(const struct function *function)
{
	return function->module->first_number + function->index;
}

const struct site *function_entry(const struct function *function);

/* Asks for @level, or @best_level if pinned, for all that can be probed in @module, which has a
 * plan. Logs a failure. */
int arming_add_module(struct arming *arming, const struct process *process, struct module *module,
		      enum level level, enum level best_level);

void arming_want(struct arming *arming, struct function *function, enum level level);

/* An urgent one if there is any, or else a pending one, or NULL. */
struct shard *arming_next(const struct arming *arming);

/* How many breakpoints arming_apply() would write or remove. */
size_t shard_changes(const struct shard *shard);

/* Arms the wanted levels. The caller then sets each function's level. Logs a failure. */
int arming_apply(struct arming *arming, struct shard *shard);

/* Leaves its levels as they are. */
void arming_cancel(struct arming *arming, struct shard *shard);

/* Starts to disarm one shard, and returns how many probes it had. 0 once none is left. */
size_t arming_close_next(struct arming *arming);

/* Starts to disarm all. */
void arming_close(struct arming *arming);
void arming_done(struct arming *arming);

/* The probes of one link that is still to be made. All zeros is an empty list. */
struct probe_list {
	u64_array offsets, cookies;
};

/* Adds the entry probe of @function alone, at @level. */
void probe_list_add_entry(struct probe_list *list, const struct function *function,
			  enum level level, uint32_t generation);
void probe_list_done(struct probe_list *list);
