/* calibrate: what a probe hit costs on this machine, measured on the collector's own code. */
#pragma once

#include "capture/attach.h"
#include "capture/kernel.h"

/* The two parts of a hit, before and after its record's time stamp. */
struct hit_cost {
	uint32_t before_ns, after_ns;
};

struct probe_costs {
	struct hit_cost emulated, stepped, uretprobe;
};

static inline uint32_t hit_cost_ns(struct hit_cost cost)
{
	return cost.before_ns + cost.after_ns;
}

/* Takes a few milliseconds. Leaves @links closing, and no handler in @kernel. Logs a failure. */
int calibrate(struct kernel *kernel, struct links *links, struct probe_costs *ret);
