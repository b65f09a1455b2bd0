/* process: a target, and the code that it has mapped, as /proc shows them. */
#pragma once

#include "capture/module.h"

struct mapping {
	uint64_t start, end, bias;
	struct module *module;
};

struct process {
	uint32_t pid;
	int pidfd;
	const struct selection *selection;
	module_array modules;		/* all that it has had mapped; its program is first */
	ARRAY(struct mapping) mappings; /* the executable ones, by address */

	uint64_t code_kb;     /* how much code it had mapped at the last refresh */
	u64_array unreadable; /* inodes that were warned about */
	bool ran_unheld;      /* launched, but some of its code ran before it could be held */
	uint64_t cpu_ns;      /* when it was last read */
	bool leaderless;      /* its main thread has exited, so a new link would never fire */
	bool ended;
};

/* Checks that @pid can be profiled, and reads its mappings. Logs a failure. */
int process_open(uint32_t pid, const struct selection *selection, struct process **ret);
void process_free(struct process *process); /* accepts NULL */
DEFINE_CLEANUP(struct process *, process_free)

/* Reads the mappings again. A process that has ended keeps its last ones. */
void process_refresh(struct process *process);
/* A quick test of whether process_refresh() is due. */
bool process_code_changed(const struct process *process);

const struct mapping *process_mapping_at(const struct process *process, uint64_t address);
struct function *process_function_at(const struct process *process, uint64_t address);

struct plan_options process_plan_options(const struct process *process, enum returns_mode returns);

/* Its program's name, as it was started. */
const char *process_name(const struct process *process);
/* The CPU time of all its threads, as last seen if it has ended. */
uint64_t process_cpu_ns(struct process *process);
