/* planners: plan the files of the first targets on spare cores, while the BPF programs load. */
#pragma once

#include "capture/targets.h"

#include <pthread.h>
#include <stdatomic.h>

struct plan_job {
	struct module *module;
	const module_array *neighbours;
	struct plan_options options;
};

/* All zeros is one with nothing to do. */
struct planners {
	ARRAY(struct plan_job) jobs; /* largest first */
	atomic_size_t next;
	ARRAY(pthread_t) threads;
};

/* Nothing else may use the targets' modules until planners_finish(). */
void planners_start(struct planners *planners, const struct targets *targets);

/* Joins in the work, and returns when it is done. */
void planners_finish(struct planners *planners);
