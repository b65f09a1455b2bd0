/* pinning: keeps a thread on one core for a while. It is a help, so a failure goes unreported. */
#pragma once

#include "base/macros.h"

#include <sched.h>

struct pinning {
	cpu_set_t allowed; /* the cores that the thread had before */
	bool is_pinned;
};

static inline struct pinning pin_to_core(int core)
{
	struct pinning pinning;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(core, &one);
	pinning.is_pinned = !sched_getaffinity(0, sizeof(pinning.allowed), &pinning.allowed) &&
			    !sched_setaffinity(0, sizeof(one), &one);
	return pinning;
}

/* For a process that was started meanwhile. */
static inline void unpin_other(pid_t pid, const struct pinning *pinning)
{
	if (pinning->is_pinned)
		sched_setaffinity(pid, sizeof(pinning->allowed), &pinning->allowed);
}

static inline void unpin(const struct pinning *pinning)
{
	unpin_other(0, pinning);
}
