#include "capture/targets.h"

#include "base/log.h"

#include <errno.h>

#define MAX_DESCRIBED 3

static int add_process(struct targets *targets, uint32_t pid)
{
	struct process *process;
	int err;

	ARRAY_FOREACH(known, targets->processes) {
		if ((*known)->pid == pid)
			return 0;
	}
	err = process_open(pid, &targets->options->selection, &process);
	if (!err)
		ARRAY_PUSH(targets->processes, process);
	return err;
}

static int check_selection(const struct targets *targets)
{
	module_array all = { 0 };
	int err;

	ARRAY_FOREACH(process, targets->processes) {
		ARRAY_FOREACH(module, (*process)->modules)
			ARRAY_PUSH(all, *module);
	}
	err = modules_check_selection(&all, &targets->options->selection);
	ARRAY_FREE(all);
	return err;
}

int targets_open(struct targets *targets, const sigset_t *signal_mask)
{
	const struct capture_options *options = targets->options;
	struct launch *launch = &targets->launch;
	int err = 0;

	if (options->command)
		err = launch_start(launch, options->command, options->user, signal_mask)
			      ?: add_process(targets, launch->pid)
				 ?: launch_load_libraries(launch, targets->processes.items[0]);
	for (size_t i = 0; !err && i < options->pids.count; i++)
		err = add_process(targets, options->pids.items[i]);
	return err ?: check_selection(targets);
}

void targets_done(struct targets *targets)
{
	launch_cancel(&targets->launch);
	ARRAY_FOREACH(process, targets->processes)
		process_free(*process);
	ARRAY_FREE(targets->processes);
}

/* Brings the catalog up to date with a module that has just been armed. */
static void record_gaps(struct targets *targets, struct module *module)
{
	if (module->armed_late) {
		CLEANUP(freep)
		char *note = xasprintf(
			"%s began to run before its probes were in place, so its first calls are "
			"missing.",
			module->name);

		catalog_add_note(targets->catalog, note);
	}
	for (uint32_t i = 0; i < module->function_count; i++) {
		struct function *function = &module->functions[i];

		if (function->catalog_id != NO_ID || (function->selected && !function->traced))
			function_register(function, targets->catalog);
	}
}

static int arm_process(struct targets *targets, struct probes *probes, struct process *process,
		       bool late)
{
	ARRAY_FOREACH(mapping, process->mappings) {
		struct module *module = mapping->module;

		int err;

		if (module->armed || !module->selected)
			continue;
		module_plan(module, process_plan_options(process, targets->options->returns));
		module->armed_late = late || process->ran_unheld;
		err = probes_arm(probes, process, module);
		if (err)
			return err;
		record_gaps(targets, module);
	}
	return 0;
}

int targets_arm(struct targets *targets, struct probes *probes, bool late)
{
	ARRAY_FOREACH(process, targets->processes) {
		int err = (*process)->ended ? 0 : arm_process(targets, probes, *process, late);

		if (err)
			return err;
	}
	if (!late && !probes->traced_functions)
		return log_error(-ENODATA, "none of the selected functions can be probed safely; "
					   "`fprofbpf list` gives the reasons");
	return 0;
}

bool targets_have_unselected_functions(const struct targets *targets)
{
	const struct selection *selection = &targets->options->selection;

	return selection->only.count || selection->exclude.count || selection->objects.count;
}

char *targets_describe(const struct targets *targets)
{
	size_t count = targets->processes.count;
	char *text = xstrdup("");

	for (size_t i = 0; i < count && i <= MAX_DESCRIBED; i++) {
		const struct process *process = targets->processes.items[i];
		CLEANUP(freep) char *so_far = text;

		if (i == MAX_DESCRIBED)
			text = xasprintf("%s and %zu more", so_far, count - i);
		else
			text = xasprintf("%s%s%s (pid %u)", so_far, i ? ", " : "",
					 process_name(process), process->pid);
	}
	return text;
}
