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
	err = process_open(pid, &targets->selection, &process);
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
	err = modules_check_selection(&all, &targets->selection);
	ARRAY_FREE(all);
	return err;
}

int targets_launch(struct targets *targets, const sigset_t *signal_mask)
{
	const struct capture_options *options = targets->options;

	return options->command ? launch_start(&targets->launch, options->command, options->user,
					       signal_mask)
				: 0;
}

static void warn_if_stripped(const struct process *process)
{
	const struct module *program = process->modules.items[0];

	for (uint32_t i = 0; i < program->function_count; i++) {
		if (!program->selected || binary_function_has_symbol(program->binary, i))
			return;
	}
	log_warning("%s has no symbols, so its functions are named by address; use a build that is "
		    "not stripped",
		    program->name);
}

int targets_open(struct targets *targets)
{
	const struct capture_options *options = targets->options;
	int err = 0;

	targets->selection = options->selection;
	targets->selection.all_pinned = options->exact;
	if (options->command) {
		err = add_process(targets, targets->launch.pid);
		err = err ?: launch_load_libraries(&targets->launch, targets->processes.items[0]);
	}
	for (size_t i = 0; !err && i < options->pids.count; i++)
		err = add_process(targets, options->pids.items[i]);
	err = err ?: check_selection(targets);
	ARRAY_FOREACH(process, targets->processes) {
		if (!err && !options->selection.only.count)
			warn_if_stripped(*process);
	}
	return err;
}

size_t targets_function_count(const struct targets *targets)
{
	size_t count = 0;

	ARRAY_FOREACH(process, targets->processes) {
		ARRAY_FOREACH(module, (*process)->modules)
			count += (*module)->function_count;
	}
	return count;
}

uint64_t targets_cpu_ns(const struct targets *targets)
{
	uint64_t cpu_ns = 0;

	ARRAY_FOREACH(process, targets->processes)
		cpu_ns += process_cpu_ns(*process);
	return cpu_ns;
}

void targets_done(struct targets *targets)
{
	launch_cancel(&targets->launch);
	ARRAY_FOREACH(process, targets->processes)
		process_free(*process);
	ARRAY_FREE(targets->processes);
}

static void plan_module(const struct targets *targets, const struct process *process,
			struct module *module, bool late)
{
	struct plan_options options = process_plan_options(process, targets->options->returns);

	options.with_optional =
		!targets->options->exact || targets_have_unselected_functions(targets);
	module_plan(module, options);
	module->armed_late = late || process->ran_unheld;
	if (module->armed_late) {
		CLEANUP(freep)
		char *note = xasprintf("%s began to run before its probes were in place, so its "
				       "first calls are missing.",
				       module->name);

		catalog_add_note(targets->catalog, note);
	}
}

int targets_arm(struct targets *targets, struct arming *arming, enum level level,
		enum level best_level, bool late)
{
	ARRAY_FOREACH(process, targets->processes) {
		ARRAY_FOREACH(mapping, (*process)->mappings) {
			int err;

			if ((*process)->ended || mapping->module->armed ||
			    !mapping->module->selected)
				continue;
			plan_module(targets, *process, mapping->module, late);
			err = arming_add_module(arming, *process, mapping->module, level,
						best_level);
			if (err)
				return err;
		}
	}
	if (!late && !arming->pending_shards)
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
