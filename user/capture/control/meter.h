/*
 * meter: what the capture has cost its targets so far, and the CPU time that they have used.
 *
 * The collector's own turns on a core are charged where they keep a target from it
 * (bpf/crowding.h). If that happens much, the main thread moves to another core.
 */
#pragma once

#include "budget/ledger.h"
#include "capture/record/recorder.h"

/* Set the first group, and then call meter_start(). */
struct meter {
	const struct processes *processes;

	/* Whoever causes these adds to them. */
	uint64_t changes_ns; /* breakpoints that are written or removed */
	uint64_t forks_ns;   /* new processes: the untimed hooks, and inherited breakpoints */
	uint64_t held_ns, forks;
	uint64_t first_hold_ns; /* of a command, before it began */

	uint64_t started_ns;
	uint64_t cpu_ns, cpu_read_ns, cpu_due_ns; /* the targets', costs included */
	uint64_t hits_ns;
	double cpu_rate;
	/* The share of the collector's own CPU time that the targets would have had. */
	double crowding;
	uint64_t crowding_read_ns, crowding_own_ns, crowding_crowded_ns;
	uint64_t own_cpu_ns;
	uint64_t crowded_ns; /* until crowding_read_ns */
};

/* Call as the targets are opened, and again once the BPF side follows them. */
void meter_start(struct meter *meter);
/* The next cpu_rate is that from now on. */
void meter_restart_rate(struct meter *meter);
void meter_start_crowding(struct meter *meter);

struct spending meter_read(struct meter *meter, const volatile struct shared_state *shared,
			   const struct recorder_totals *totals);
/* As of the last reading. */
struct cpu_time meter_cpu_time(const struct meter *meter);
/* Has the next reading look at every clock, whatever that costs. */
void meter_refresh(struct meter *meter);
