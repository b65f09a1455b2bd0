/* probes: the armed sites, numbered. A record names its probe by that number. */
#pragma once

#include "capture/attach.h"
#include "capture/kernel.h"
#include "capture/process.h"

struct probe {
	struct site site;
	struct module *module;
};

/* Set kernel; zero the rest. */
struct probes {
	struct kernel *kernel;
	ARRAY(struct probe) table;
	struct links links;
	size_t traced_functions;
};

static inline struct function *probe_function(const struct probe *probe)
{
	return &probe->module->functions[probe->site.function];
}

/* Arms the selected functions of @module, which has a plan, in @process. Logs a failure. */
int probes_arm(struct probes *probes, const struct process *process, struct module *module);

/* Disarms all. */
void probes_done(struct probes *probes);
