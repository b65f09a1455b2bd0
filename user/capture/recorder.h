/* recorder: the kernel's records to events, thread by thread. */
#pragma once

#include "capture/calibrate.h"
#include "capture/counting.h"

typedef ARRAY(struct process *) process_array;

struct recorder {
	struct emitter *emitter;
	const struct arming *arming;
	const process_array *processes;
	struct probe_costs costs;
	uint32_t switch_ns; /* what a suspension costs at present */
	uint64_t start_ns;

	struct threads threads;
	struct paths paths;
	struct tally tally;
	struct counting counting;

	uint64_t probe_hits;
	/* Costs that the BPF side does not add up. */
	uint64_t pinned_ns, observing_ns;
	uint64_t switching_ns; /* the part of observing_ns that cannot be rationed */
	uint64_t switches;
	uint64_t children; /* processes that the targets forked */
	uint64_t execs;
};

/* The arguments must outlive it. Its costs and start are set later. */
void recorder_init(struct recorder *recorder, struct emitter *emitter, const struct arming *arming,
		   const process_array *processes);
void recorder_done(struct recorder *recorder);

struct record_handler recorder_handler(struct recorder *recorder);

/* Ends the threads that are still there, and emits the counts. */
void recorder_finish(struct recorder *recorder, uint64_t end_ns);
