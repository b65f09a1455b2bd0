/* costs: what each thing that a capture does takes on this machine. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"

/* A window ends when its hits have cost this for each busy core, or else after a time. */
#define WINDOW_COST_NS (1.0 * NS_PER_MS)
#define MAX_WINDOW_NS (40 * NS_PER_MS)

/* The two parts of a hit, before and after its record's time stamp. */
struct hit_cost {
	uint32_t before_ns, after_ns;
};

struct costs {
	/* Measured. */
	struct hit_cost emulated, stepped, uretprobe;
	uint32_t sample_ns; /* 0 without perf events */

	/* In proportion to those. */
	uint32_t page_ns;	   /* to copy one of a stack */
	uint32_t summed_wait_ns;   /* the scheduler's hooks */
	uint32_t recorded_wait_ns; /* the same with two records */
	uint32_t flush_ns;   /* to a running thread, when a breakpoint is written or removed */
	uint32_t visit_ns;   /* to lock a process that maps the file, for one breakpoint */
	uint32_t write_ns;   /* to write or remove it there */
	uint32_t process_ns; /* the hooks that only pass over its many mappings */
	uint32_t fork_ns;    /* to a child that inherits breakpoints, and has no link */
};

/* Whom a change to a file's probes touches. */
struct reach {
	uint32_t links;	  /* that the same probes take */
	uint32_t probed;  /* processes that get the breakpoints */
	uint32_t mappers; /* all those that map the file, targets or not */
};

static inline uint32_t hit_cost_ns(struct hit_cost cost)
{
	return cost.before_ns + cost.after_ns;
}

/* Fills in the second group. */
void costs_derive(struct costs *costs);

/* How long it takes to write or to remove one probe. Every fork on the host waits meanwhile. */
double costs_probe_time_ns(const struct costs *costs, struct reach reach);
/* What that costs targets that keep @busy_cores running, and the others that map the file. */
double costs_probe_change_ns(const struct costs *costs, struct reach reach, double busy_cores);
