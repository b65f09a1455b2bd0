/* recorder: the kernel's records to events, thread by thread. */
#pragma once

#include "capture/calibrate.h"
#include "capture/contexts.h"
#include "capture/probes.h"

typedef ARRAY(struct process *) process_array;

struct recorded_thread {
	struct process *process;
	struct frames frames;
	struct snapshot snapshot;
	bool started;	  /* it has had an event */
	bool stack_known; /* its frames from before the capture have been looked for */
	bool after_loss;  /* its next entry may be given the wrong caller */
};

/* Set the first group; zero the rest. */
struct recorder {
	struct emitter *emitter;
	const struct probes *probes;
	const process_array *processes;
	struct probe_costs costs;
	uint64_t start_ns;

	ARRAY(struct recorded_thread *) threads;
	struct idmap thread_ids;
	struct contexts contexts;
	step_array steps, callers; /* scratch */
	uint64_t probe_hits, overhead_ns;
	uint64_t children; /* processes that the targets forked */
	uint64_t execs;
};

struct record_handler recorder_handler(struct recorder *recorder);

/* Ends the threads that are still there. */
void recorder_finish(struct recorder *recorder, uint64_t end_ns);
void recorder_done(struct recorder *recorder);
