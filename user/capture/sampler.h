/* sampler: CPU-clock samples of chosen threads, and of the threads that they go on to start. */
#pragma once

#include "base/alloc.h"
#include "capture/kernel.h"

/* All zeros is an empty one. */
struct sampler {
	bool follows_children; /* processes too */
	ARRAY(int) events;
};

/* In place of an interval: the end of each page fault, and no clock. */
#define AT_EACH_FAULT 0

/* The first event on an idle host waits for an RCU grace period. This has a thread do that. */
void sampler_warm_up(void);
/* Spares later events that wait, for as long as @sampler is open. */
void sampler_keep_warm(struct sampler *sampler);

/* These return a negative errno, and log nothing. A thread that has ended is no failure. */
int sampler_add_thread(struct sampler *sampler, const struct kernel *kernel, uint32_t tid,
		       uint64_t interval_ns);
int sampler_add_process(struct sampler *sampler, const struct kernel *kernel, uint32_t pid,
			uint64_t interval_ns);

/* The BPF side then drops the samples of all but the targets. */
int sampler_add_cores(struct sampler *sampler, const struct kernel *kernel, uint64_t interval_ns);

void sampler_enable(const struct sampler *sampler, bool enable);
void sampler_close(struct sampler *sampler);
