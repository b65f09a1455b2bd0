/* fprofbpf check: what this kernel and these privileges allow. It tries each thing for real. */
#include "capture/calibrate.h"
#include "capture/support.h"
#include "cli/commands.h"

#include <sys/utsname.h>

#define RING_BYTES (1 << 20)

static bool show(bool works, const char *name, const char *detail)
{
	printf("%-4s  %s%s%s\n", works ? "ok" : "FAIL", name, *detail ? ": " : "", detail);
	fflush(stdout); /* to keep its place among the messages on stderr */
	return works;
}

static bool check_requirements(void)
{
	bool all_met = true;

	for (const struct requirement *need = support_requirements; need->name; need++) {
		bool met = need->is_met();

		all_met &= show(met, need->name, met ? "" : need->problem);
	}
	return all_met;
}

static bool check_probes(void)
{
	CLEANUP(kernel_freep) struct kernel *kernel = NULL;
	CLEANUP(links_finish) struct links links = { 0 };
	struct probe_costs costs;
	char detail[128];

	if (!show(!kernel_open(RING_BYTES, 1, &kernel), "BPF programs", ""))
		return false;
	if (calibrate(kernel, &links, &costs))
		return show(false, "uprobes", "");
	snprintf(detail, sizeof(detail),
		 "a hit costs %.2f us emulated, %.2f us single-stepped, %.2f us as a uretprobe",
		 hit_cost_ns(costs.emulated) / 1e3, hit_cost_ns(costs.stepped) / 1e3,
		 hit_cost_ns(costs.uretprobe) / 1e3);
	show(true, "uprobes", detail);
	if (!costs.sample_ns) {
		show(false, "perf events",
		     "a busy target will get no times, but for traced functions; allow "
		     "perf_event_open");
		return true;
	}
	snprintf(detail, sizeof(detail), "a sample costs %.2f us", costs.sample_ns / 1e3);
	return show(true, "perf events", detail);
}

int command_check(const struct options *options)
{
	struct utsname system = { 0 };
	bool ready;

	(void)options;
	uname(&system);
	printf("Linux %s on %s\n", system.release, system.machine);
	ready = check_requirements() && check_probes();
	puts(ready ? "Ready to capture."
		   : "Cannot capture here. `profile`, `analyse` and `list FILE` still work.");
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
