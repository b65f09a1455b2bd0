/* fprofbpf list: each function, and how it would be probed or why not. */
#include "base/log.h"
#include "base/text.h"
#include "capture/process.h"
#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define ROW_FORMAT "%-10s  %-13s  %-11s  %5s  %7s  %s"

struct site_counts {
	size_t exits, tails, resumes;
	const struct site *entry;
};

static struct site_counts count_sites(const struct function_plan *plan, uint32_t function)
{
	struct site_counts counts = { 0 };

	for (size_t i = 0; i < plan->site_count; i++) {
		const struct site *site = &plan->sites[i];
		uint8_t roles = site->function == function ? site->roles : SITE_RESUME;

		if (roles & SITE_ENTRY)
			counts.entry = site;
		counts.exits += !!(roles & SITE_EXIT);
		counts.tails += !!(roles & SITE_TAIL);
		counts.resumes += !!(roles & SITE_RESUME);
	}
	return counts;
}

static void print_function(const struct function *function)
{
	const struct module *module = function->module;
	const struct function_plan *plan = plan_function(module->plan, function->index);
	struct site_counts counts = count_sites(plan, function->index);
	uint64_t start = binary_function_address(module->binary, function->index);
	CLEANUP(freep) char *name = text_printable(function_names(function).demangled);
	char address[24], entry[32], returns[32], tails[24], resumes[24];

	snprintf(address, sizeof(address), "%#" PRIx64, start);
	if (!counts.entry) {
		printf(ROW_FORMAT "  (not probed: %s)\n", address, "-", "-", "-", "-", name,
		       plan->reason);
		return;
	}
	snprintf(entry, sizeof(entry), "%s +%" PRIu64,
		 counts.entry->emulated ? "emulated" : "stepped", counts.entry->address - start);
	if (counts.entry->roles & SITE_URETPROBE)
		snprintf(returns, sizeof(returns), "uretprobe");
	else
		snprintf(returns, sizeof(returns), "%zu site%s", counts.exits,
			 counts.exits == 1 ? "" : "s");
	snprintf(tails, sizeof(tails), "%zu", counts.tails);
	snprintf(resumes, sizeof(resumes), "%zu", counts.resumes);
	printf(ROW_FORMAT "\n", address, entry, returns, tails, resumes, name);
}

static void print_module(struct module *module, const struct plan_options *options)
{
	CLEANUP(freep) char *name = text_printable(module->name);
	size_t selected = 0, refused = 0;

	if (!module->selected) {
		printf("%s: not selected%s\n\n", name,
		       module->hidden ? ", as it is part of the C runtime" : "");
		return;
	}
	module_plan(module, *options);
	for (uint32_t i = 0; i < module->function_count; i++) {
		selected += module->functions[i].selected;
		refused += module->functions[i].reason != NULL;
	}
	printf("%s: %u functions, %zu to be probed, %zu that cannot be\n", name,
	       module->function_count, selected - refused, refused);
	if (selected)
		printf(ROW_FORMAT "\n", "ADDRESS", "ENTRY", "RETURNS", "TAILS", "RESUMES",
		       "FUNCTION");
	for (uint32_t i = 0; i < module->function_count; i++) {
		if (module->functions[i].selected)
			print_function(&module->functions[i]);
	}
	putchar('\n');
}

static int list_process(uint32_t pid, const struct capture_options *options)
{
	CLEANUP(process_freep) struct process *process = NULL;
	struct plan_options plan_options;
	int err = process_open(pid, &options->selection, &process);

	err = err ?: modules_check_selection(&process->modules, &options->selection);
	if (err)
		return err;
	plan_options = process_plan_options(process, options->returns);
	ARRAY_FOREACH(module, process->modules)
		print_module(*module, &plan_options);
	return 0;
}

static int list_file(const char *path, const struct capture_options *options)
{
	CLEANUP(module_freep) struct module *module = NULL;
	CLEANUP(freep) char *real_path = realpath(path, NULL);
	struct selection selection = options->selection;
	struct plan_options plan_options = { .returns = options->returns };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), err = -errno;
	char everything[] = "*", *globs[] = { everything };

	/* A file that is asked for by name is listed even if it is part of the C runtime. */
	if (!selection.objects.count)
		selection.objects = (string_array){ globs, 1, 1 };
	if (fd >= 0)
		err = module_open(fd, basename(real_path ?: path), basename(path), &selection,
				  &module);
	if (!module)
		return log_error(err, "cannot list %s: %s", path, module_strerror(err));
	err = modules_check_selection(&(module_array){ &module, 1, 1 }, &selection);
	if (err)
		return err;
	plan_options.unsafe_process = plan_binary_is_unsafe(module->binary);
	print_module(module, &plan_options);
	return 0;
}

int command_list(const struct options *options)
{
	int err = 0;

	ARRAY_FOREACH(pid, options->capture.pids)
		err = err ?: list_process(*pid, &options->capture);
	ARRAY_FOREACH(path, options->files)
		err = err ?: list_file(*path, &options->capture);
	return err;
}
