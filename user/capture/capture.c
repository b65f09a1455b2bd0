/* The course of a capture: set up, arm, record until it is over, and disarm. */
#include "capture/capture.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/support.h"
#include "capture/targets.h"
#include "capture/waiter.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

/* Half a second of two threads that do nothing but hit probes. */
#define RING_BYTES (16 << 20)
#define TICK_NS (100 * NS_PER_MS)
#define STACK_INTERVAL_NS NS_PER_MS

struct capture {
	const struct capture_options *options;
	struct capture_facts *facts;
	struct waiter waiter;
	struct targets targets;
	struct kernel *kernel;
	struct probes probes;
	struct recorder recorder;
	struct emitter emitter;
	u64_array first_cpu_ns, last_cpu_ns; /* by process */
	size_t running;			     /* processes */
	bool stopping;
};

static int watch_targets(struct capture *capture)
{
	int err = waiter_add_ring(&capture->waiter, kernel_ring_fd(capture->kernel));

	ARRAY_FOREACH(process, capture->targets.processes) {
		err = err ?: kernel_add_target(capture->kernel, (*process)->pid);
		err = err ?: waiter_add_process(&capture->waiter, (*process)->pidfd, *process);
		capture->running++;
	}
	err = err ?: kernel_find_threads(capture->kernel);
	return err ? support_explain(err, "cannot follow the target's threads") : 0;
}

static void record_setting(struct capture *capture)
{
	const struct probe_costs *costs = &capture->recorder.costs;
	struct capture_facts *facts = capture->facts;
	struct utsname system = { 0 };

	uname(&system);
	facts->captured = true;
	facts->host = xstrdup(system.nodename);
	facts->kernel = xstrdup(system.release);
	facts->target = targets_describe(&capture->targets);
	facts->emulated_ns = hit_cost_ns(costs->emulated);
	facts->stepped_ns = hit_cost_ns(costs->stepped);
	facts->uretprobe_ns = hit_cost_ns(costs->uretprobe);
	if (capture->options->returns == RETURNS_URETPROBE)
		catalog_add_note(capture->emitter.catalog,
				 "Uretprobes stop at a depth of 64: deeper returns are seen late.");
}

int capture_start(const struct capture_options *options, struct catalog *catalog,
		  struct event_sink sink, struct capture **ret)
{
	CLEANUP(capture_freep) struct capture *capture = NEW(struct capture);
	int err;

	capture->options = options;
	capture->facts = &catalog->facts;
	capture->emitter.catalog = catalog;
	capture->emitter.sink = sink;
	capture->targets = (struct targets){ .options = options, .catalog = catalog };
	capture->recorder = (struct recorder){ .emitter = &capture->emitter,
					       .probes = &capture->probes,
					       .processes = &capture->targets.processes };
	err = waiter_open(&capture->waiter);
	if (err)
		return log_error(err, "cannot wait for signals: %s", strerror(-err));
	err = support_require();
	err = err ?: targets_open(&capture->targets, &capture->waiter.old_mask);
	err = err ?: kernel_open(RING_BYTES, &capture->kernel);
	capture->probes.kernel = capture->kernel;
	err = err ?: calibrate(capture->kernel, &capture->probes.links, &capture->recorder.costs);
	err = err ?: watch_targets(capture);
	err = err ?: targets_arm(&capture->targets, &capture->probes, false);
	if (err)
		return err;
	record_setting(capture);
	*ret = TAKE(capture);
	return 0;
}

/* All probes are armed by now, so one store starts them together. */
static void begin_recording(struct capture *capture)
{
	volatile struct shared_state *shared = kernel_shared(capture->kernel);

	ARRAY_FOREACH(process, capture->targets.processes) {
		ARRAY_PUSH(capture->first_cpu_ns, process_cpu_ns(*process));
		ARRAY_PUSH(capture->last_cpu_ns, 0);
	}
	kernel_set_handler(capture->kernel, recorder_handler(&capture->recorder));
	shared->wants_context = targets_have_unselected_functions(&capture->targets);
	shared->stack_interval_ns = STACK_INTERVAL_NS;
	capture->facts->started_ns = clock_ns(CLOCK_REALTIME);
	capture->recorder.start_ns = now_ns();
	shared->recording = true;
	launch_release(&capture->targets.launch);
	if (!capture->options->command)
		kernel_locate_threads(capture->kernel);
	kernel_find_threads(capture->kernel);
}

static void update_facts(struct capture *capture, uint64_t time_ns)
{
	struct capture_facts *facts = capture->facts;

	facts->duration_ns = time_ns - capture->recorder.start_ns;
	facts->lost_events = kernel_shared(capture->kernel)->lost_records;
	facts->probe_hits = capture->recorder.probe_hits;
	facts->overhead_ns = capture->recorder.overhead_ns;
	facts->target_cpu_ns = 0;
	for (size_t i = 0; i < capture->targets.processes.count; i++) {
		uint64_t *last_ns = &capture->last_cpu_ns.items[i];
		uint64_t first_ns = capture->first_cpu_ns.items[i];
		const struct process *process = capture->targets.processes.items[i];

		/* Once it has ended, its pid may be another's. */
		if (!process->ended)
			*last_ns = process_cpu_ns(process) ?: *last_ns;
		facts->target_cpu_ns += MAX(*last_ns, first_ns) - first_ns;
	}
}

static void show_progress(const struct capture *capture)
{
	const struct capture_facts *facts = capture->facts;
	char total[32] = "";

	/* A command has the terminal to itself. */
	if (capture->options->command)
		return;
	if (capture->options->duration_ns)
		snprintf(total, sizeof(total), " of %g",
			 (double)capture->options->duration_ns / NS_PER_S);
	log_progress("%.1f%s s, %zu functions, %" PRIu64 " hits, %" PRIu64 " lost; Ctrl-C ends it",
		     (double)facts->duration_ns / NS_PER_S, total, capture->probes.traced_functions,
		     facts->probe_hits, facts->lost_events);
}

static int tick(struct capture *capture, uint64_t time_ns)
{
	update_facts(capture, time_ns);
	show_progress(capture);
	ARRAY_FOREACH(process, capture->targets.processes) {
		if (!(*process)->ended && process_code_changed(*process))
			process_refresh(*process);
	}
	return targets_arm(&capture->targets, &capture->probes, true)
		       ?: emitter_flush(&capture->emitter);
}

static void handle_wakeup(struct capture *capture, struct wakeup wakeup)
{
	struct process *ended = wakeup.ended;

	/* Whoever signals a wrapper means its command, as with sudo or timeout. */
	if (wakeup.signal_by_kill && capture->targets.launch.pid)
		kill(capture->targets.launch.pid, wakeup.signal);
	if (ended) {
		update_facts(capture, now_ns());
		kernel_remove_target(capture->kernel, ended->pid);
		ended->ended = true;
		capture->running--;
	}
	capture->stopping |= wakeup.signal || !capture->running;
}

static int record(struct capture *capture)
{
	uint64_t start_ns = capture->recorder.start_ns, duration_ns = capture->options->duration_ns;
	uint64_t end_ns = duration_ns ? start_ns + duration_ns : UINT64_MAX, tick_ns = start_ns;
	int err = 0;

	while (!err && !capture->stopping) {
		bool emptied = kernel_drain(capture->kernel);
		uint64_t time_ns = now_ns();

		if (time_ns >= end_ns)
			break;
		if (time_ns >= tick_ns) {
			tick_ns = time_ns + TICK_NS;
			err = tick(capture, time_ns);
			continue;
		}
		handle_wakeup(capture, waiter_wait(&capture->waiter,
						   emptied ? MIN(tick_ns, end_ns) - time_ns : 0));
	}
	return err;
}

static void note_what_was_not_followed(struct capture *capture)
{
	struct catalog *catalog = capture->emitter.catalog;

	if (capture->recorder.children)
		catalog_add_note(catalog, "The target started other processes, which are not in "
					  "this profile.");
	if (capture->recorder.execs)
		catalog_add_note(catalog, "The target called exec. A new program is probed only "
					  "from about 0.1 s after it starts.");
}

int capture_run(struct capture *capture)
{
	uint64_t end_ns;
	int err;

	begin_recording(capture);
	err = record(capture);
	kernel_find_threads(capture->kernel); /* they may have new names */
	kernel_shared(capture->kernel)->recording = false;
	end_ns = now_ns();
	update_facts(capture, end_ns);
	links_close(&capture->probes.links);
	while (!kernel_drain(capture->kernel))
		continue;
	recorder_finish(&capture->recorder, end_ns);
	capture->facts->probe_hits = capture->recorder.probe_hits;
	capture->facts->overhead_ns = capture->recorder.overhead_ns;
	note_what_was_not_followed(capture);
	log_progress_clear();
	links_finish(&capture->probes.links);
	kernel_free(TAKE(capture->kernel));
	return emitter_flush(&capture->emitter) ?: err;
}

int capture_wait(struct capture *capture)
{
	struct launch *launch = &capture->targets.launch;

	if (launch->pid && capture->running && !capture->stopping)
		log_notice("the capture is over; waiting for the command to end");
	while (launch->pid && !launch->held && capture->running) {
		struct wakeup wakeup = waiter_wait(&capture->waiter, NS_PER_S);

		if (wakeup.signal_by_kill)
			kill(launch->pid, wakeup.signal);
		capture->running -= wakeup.ended != NULL;
	}
	launch_cancel(launch);
	return launch_wait(launch);
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	probes_done(&capture->probes);
	kernel_free(capture->kernel);
	recorder_done(&capture->recorder);
	targets_done(&capture->targets);
	waiter_close(&capture->waiter);
	ARRAY_FREE(capture->first_cpu_ns);
	ARRAY_FREE(capture->last_cpu_ns);
	free(capture);
}
