#include "capture/record/recorder.h"

#include "base/clock.h"
#include "capture/probes/probe_list.h"
#include "capture/record/faults.h"
#include "capture/record/hits.h"
#include "capture/record/interpreters.h"
#include "capture/record/lifecycle.h"
#include "capture/record/parked_goroutines.h"
#include "capture/record/silent_probes.h"
#include "capture/record/waits.h"
#include "capture/stack/sleeping_stack.h"
#include "capture/target/gaps.h"

#include <errno.h>

/* Counts reach the trace this often, and the evidence for them is then dropped. */
#define SETTLE_NS (64 * NS_PER_S)
#define ALL_LINES_NS (30 * NS_PER_S) /* well within the time that systemd gives a stop */

struct recorder *recorder_new(const struct recorder_setup *setup)
{
	struct recorder *recorder = NEW(struct recorder);

	recorder->emitter.catalog = setup->catalog;
	recorder->emitter.sink = setup->sink;
	recorder->emitter.hottest = NEW(struct hottest);
	recorder->emitter.counts_only = setup->counts_only;
	recorder->kernel = setup->kernel;
	recorder->processes = setup->processes;
	recorder->costs = setup->costs;
	recorder->has_unselected = setup->has_unselected;
	recorder->spotting.catalog = setup->catalog;
	recorder->edges.emitter = &recorder->emitter;
	recorder->feed = (struct estimator_feed){ .estimator = estimator_new(setup->seed),
						  .registry = &setup->processes->registry,
						  .threads = &recorder->threads,
						  .edges = &recorder->edges,
						  .cost_factor = 1 };
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	threads_done(&recorder->threads);
	ARRAY_FOREACH(process, recorder->processes->all)
		recorder_forget_process(recorder, *process);
	snapshot_done(&recorder->found_stack);
	parked_goroutines_done(&recorder->parked);
	runtimes_forget();
	paths_done(&recorder->paths);
	spotting_done(&recorder->spotting);
	feed_done(&recorder->feed);
	extrapolation_done(&recorder->extrapolation);
	edge_counts_done(&recorder->edges);
	ARRAY_FREE(recorder->first_calls);
	ARRAY_FREE(recorder->changes);
	ARRAY_FREE(recorder->sightings);
	hottest_done(recorder->emitter.hottest);
	free(recorder->emitter.hottest);
	free(recorder);
}

const struct hottest *recorder_hottest(const struct recorder *recorder)
{
	return recorder->emitter.hottest;
}

void recorder_sight(struct recorder *recorder, struct path path)
{
	for (size_t i = 0; i < path.count; i++) {
		struct function *function = path.steps[i].function;

		if (function->selected && !function->is_sighted) {
			function->is_sighted = true;
			ARRAY_PUSH(recorder->sightings, function);
		}
	}
}

/* Whether a sample there shows something that the probes cannot. */
static bool has_unprobed_code(const struct recorder *recorder, const struct recorded_thread *thread,
			      struct path path)
{
	bool has_traced_frame = false;

	for (size_t i = 0; i < path.count; i++) {
		const struct function *function = path.steps[i].function;

		if (function->reason || (function->selected && !is_traced(function)))
			return true;
		has_traced_frame |= function->selected;
	}
	return (recorder->has_unselected && path.count && !has_traced_frame) ||
	       thread->process->coverage != COVERAGE_FULL || process_is_leaderless(thread->process);
}

/* The top frame keeps the time of what the user has left out, which other paths may yet show. */
static void sample_top(struct recorder *recorder, struct recorded_thread *thread, uint64_t time_ns,
		       struct path path)
{
	frames_sample_top(&thread->frames, time_ns);
	while (recorder->has_unselected && path.count &&
	       !path.steps[--path.count].function->selected)
		function_cut_short(path.steps[path.count].function, recorder->emitter.catalog);
}

static void on_sample(struct recorder *recorder, struct recorded_thread *thread,
		      const struct call_record *record)
{
	struct path path = path_of_sample(&recorder->paths, thread, record);

	recorder->totals.samples_ns += recorder->costs.sample_ns;
	thread_charge(thread, recorder->costs.sample_ns);
	if (!thread->sampling)
		return;
	thread_set_running(thread, record->head.time_ns, true);
	silent_probes_check(thread, path, record);
	spotting_emit(&recorder->spotting, thread, &record->head, path);
	if (has_unprobed_code(recorder, thread, path))
		frames_sample(&thread->frames, record->head.time_ns, record->sp, path);
	else
		sample_top(recorder, thread, record->head.time_ns, path);
	if (feed_covers(thread->process)) {
		recorder_sight(recorder, path);
		feed_add_sample(&recorder->feed, thread->frames.tid, path);
	}
}

static void charge_for_faults(struct recorder *recorder, struct recorded_thread *thread,
			      uint32_t cost_ns)
{
	recorder->totals.pinned_ns += cost_ns;
	recorder->totals.faults_ns += cost_ns;
	thread_charge(thread, cost_ns);
}

static void on_fault(struct recorder *recorder, struct recorded_thread *thread,
		     const struct call_record *record)
{
	faults_record(recorder, thread, record);
	charge_for_faults(recorder, thread, recorder->costs.recorded_wait_ns / 2);
}

/* Preemption or a sample may fall between the probes on one instruction. */
static bool may_be_in_trap(const struct recorded_thread *thread, const struct call_record *record)
{
	const struct trap *trap = &thread->trap;
	const struct mapping *mapping;

	if (trap->due.fault_sp)
		return record->sp == trap->due.fault_sp;
	if (!trap->callee || record->sp != trap->sp)
		return false;
	mapping = process_mapping_at(thread->process, record->address);
	return mapping && record->address - mapping->bias == trap->sites[0]->address;
}

static void charge_for_stack(struct recorder *recorder, struct recorded_thread *thread,
			     const struct record *record)
{
	uint32_t cost_ns = thread->snapshot.bytes.count / STACK_PAGE_SIZE * recorder->costs.page_ns;

	/* The walk for a wait falls within that wait, and not in the thread's own time. */
	if (record->kind != RECORD_OUT)
		cost_ns += thread->snapshot.interpreted.cost_ns;
	/* The hooks time themselves. */
	if (record->kind == RECORD_SAMPLE)
		recorder->totals.samples_ns += cost_ns;
	else if (record->kind != RECORD_OUT)
		recorder->totals.entry_stacks_ns += cost_ns;
	thread_charge(thread, cost_ns);
}

/* A record that only a running thread can send. */
static void on_activity(struct recorder *recorder, struct recorded_thread *thread,
			const struct record *record)
{
	const struct call_record *call = (const struct call_record *)record;

	if (!thread->running_since_ns)
		waits_resume(thread, thread->started ? record->time_ns : thread->frames.last_ns);
	thread->started = true;
	lifecycle_follow_sampling(recorder, thread);
	if ((record->kind == RECORD_SAMPLE || record->kind == RECORD_OUT) &&
	    !may_be_in_trap(thread, call))
		hits_end_trap(recorder, thread);
	if (record->flags & RECORD_HAS_STACK &&
	    !(record->kind == RECORD_OUT && record->flags & RECORD_FOUND))
		charge_for_stack(recorder, thread, record);
	if (record->kind == RECORD_OUT)
		waits_record_out(recorder, thread, (const struct wait_record *)record);
	else if (record->kind == RECORD_FAULT)
		on_fault(recorder, thread, call);
	else if (record->kind == RECORD_SAMPLE)
		on_sample(recorder, thread, call);
	else
		hits_record(recorder, thread, record);
}

/* NULL if it is gone. @pid is 0 unless the record gives it. */
static struct recorded_thread *thread_of(struct recorder *recorder, const struct record *record,
					 uint32_t pid)
{
	struct recorded_thread *thread = threads_find(&recorder->threads, record->tid);

	if (!thread || record->kind == RECORD_FORK)
		thread = lifecycle_add_thread(recorder, record, pid);
	if (thread && recorder->feed.window)
		feed_pass_time(&recorder->feed, record->time_ns);
	if (thread && record->flags & RECORD_AFTER_LOSS) {
		hits_end_trap(recorder, thread);
		frames_emit(&thread->frames, record->time_ns, EVENT_LOST, 0);
		thread->after_loss = true;
	}
	return thread;
}

static void on_stack_part(struct recorder *recorder, const struct record *record)
{
	bool is_found = record->tid == FOUND_STACK_TID;
	struct recorded_thread *thread = is_found ? NULL : thread_of(recorder, record, 0);
	struct snapshot *snapshot = thread ? &thread->snapshot : &recorder->found_stack;

	if (!thread && !is_found)
		return;
	if (record->kind == RECORD_REGISTERS)
		snapshot_begin(snapshot, (const struct registers_record *)record);
	else if (record->kind == RECORD_PATCH)
		snapshot_patch(snapshot, (const struct call_record *)record);
	else
		snapshot_add_page(snapshot, (const struct page_record *)record);
}

static void on_unread_stack(struct recorder *recorder, const struct unread_record *record)
{
	int err = sleeping_stack_read(&recorder->found_stack, record);

	if (err && err != -EAGAIN)
		catalog_add_note(recorder->emitter.catalog,
				 "The stacks of sleeping threads could not be read, so their waits "
				 "are missing from the times of the functions that they were in.");
}

static void on_kernel_stack(struct recorder *recorder, const struct kernel_record *record)
{
	struct recorded_thread *thread = threads_find(&recorder->threads, record->head.tid);

	if (!thread)
		return;
	thread->kernel_stack = thread->kernel_stack ?: NEW(struct kernel_record);
	*thread->kernel_stack = *record;
}

static bool handle_record(void *context, const struct record *record)
{
	const struct life_record *life = (const struct life_record *)record;
	struct recorder *recorder = context;
	struct recorded_thread *thread;

	switch ((enum record_kind)record->kind) {
	case RECORD_HIT:
	case RECORD_RETURN:
	case RECORD_COUNT:
	case RECORD_WINDOW:
	case RECORD_SAMPLE:
	case RECORD_FAULT:
	case RECORD_OUT:
		thread = thread_of(recorder, record, 0);
		if (thread)
			on_activity(recorder, thread, record);
		break;
	case RECORD_FAULT_SUM:
		thread = thread_of(recorder, record, 0);
		if (thread)
			charge_for_faults(recorder, thread,
					  recorder->costs.recorded_wait_ns * record->site);
		break;
	case RECORD_IN:
	case RECORD_PRESENT:
	case RECORD_WAIT_SUM:
	case RECORD_SUMMED_OUT:
	case RECORD_SUMMED_IN:
		thread = thread_of(recorder, record, 0);
		if (thread)
			waits_record(recorder, thread, record);
		break;
	case RECORD_FORK:
	case RECORD_CHILD:
	case RECORD_EXEC:
	case RECORD_NAME:
	case RECORD_MAP:
	case RECORD_EXIT:
		thread = thread_of(recorder, record, life->pid);
		if (thread)
			lifecycle_handle(recorder, thread, life);
		break;
	case RECORD_REGISTERS:
	case RECORD_PAGE:
	case RECORD_PATCH:
		on_stack_part(recorder, record);
		break;
	case RECORD_UNREAD:
		on_unread_stack(recorder, (const struct unread_record *)record);
		break;
	case RECORD_KERNEL:
		on_kernel_stack(recorder, (const struct kernel_record *)record);
		break;
	case RECORD_WALKER:
	case RECORD_WALK_END:
		interpreters_record(recorder, record);
		break;
	case RECORD_CANDIDATE:
		lifecycle_add_change(recorder, CHANGE_CANDIDATE, NULL, life)->pid = life->pid;
		break;
	case RECORD_ALARM:
		break;
	}
	/* Unwinding is slow, so the alarm does not wait for the rest. */
	return !recorder->changes.count &&
	       !(record->flags & RECORD_HAS_STACK &&
		 kernel_shared(recorder->kernel)->alarm_ns == ALARM_SOUNDED);
}

uint64_t recorder_start(struct recorder *recorder, struct cpu_time cpu)
{
	size_t count = recorder->processes->registry.functions.count;

	kernel_set_handler(recorder->kernel, (struct record_handler){ handle_record, recorder });
	for (size_t i = 0; recorder->emitter.counts_only && i < count; i++)
		ARRAY_PUSH(recorder->first_calls, kernel_functions(recorder->kernel)[i].calls);
	recorder->start_cpu = cpu;
	recorder->start_ns = recorder->settled_ns = recorder->feed.reported_ns = now_ns();
	kernel_shared(recorder->kernel)->recording = true;
	return recorder->start_ns;
}

/* Without times there are no events, and the kernel's own sums are the counts. */
static void take_kernel_sums(struct recorder *recorder)
{
	const struct processes *processes = recorder->processes;
	bool had_records = !kernel_shared(recorder->kernel)->sums_only;

	for (size_t i = 0; i < processes->registry.functions.count; i++) {
		struct function *function = processes->registry.functions.items[i];
		uint64_t calls =
			kernel_functions(recorder->kernel)[i].calls -
			(i < recorder->first_calls.count ? recorder->first_calls.items[i] : 0);

		if (!calls)
			continue;
		recorder->totals.probe_hits += had_records ? 0 : calls;
		if (function->pinned && function->plan && !had_records)
			recorder->totals.pinned_ns +=
				calls * hit_cost_ns(function_entry(function)->emulated
							    ? recorder->costs.emulated
							    : recorder->costs.stepped);
		edge_counts_add(&recorder->edges,
				&(struct estimate){ .tid = processes->first_pid ?: 1,
						    .function = function_id(
							    function, recorder->emitter.catalog),
						    .caller = NO_ID,
						    .calls = (double)calls });
	}
}

uint64_t recorder_stop(struct recorder *recorder, struct cpu_time cpu)
{
	kernel_shared(recorder->kernel)->recording = false;
	recorder->end_ns = now_ns();
	recorder->end_cpu = cpu;
	if (recorder->emitter.counts_only)
		take_kernel_sums(recorder);
	return recorder->end_ns;
}

int recorder_tick(struct recorder *recorder, uint64_t time_ns)
{
	feed_report(&recorder->feed, NULL, time_ns);
	if (time_ns >= recorder->settled_ns + SETTLE_NS && !recorder->feed.window) {
		feed_settle(&recorder->feed);
		edge_counts_flush(&recorder->edges);
		recorder->settled_ns = time_ns;
	}
	return emitter_flush(&recorder->emitter);
}

struct recorder_totals recorder_totals(const struct recorder *recorder)
{
	struct recorder_totals totals = recorder->totals;

	totals.samples = recorder->paths.samples;
	totals.unrooted_samples = recorder->paths.unrooted_samples;
	totals.cost_factor = recorder->feed.cost_factor;
	return totals;
}

bool recorder_take_change(struct recorder *recorder, struct process_change *ret)
{
	if (!recorder->changes.count)
		return false;
	*ret = recorder->changes.items[recorder->taken_changes++];
	if (recorder->taken_changes == recorder->changes.count)
		recorder->taken_changes = recorder->changes.count = 0;
	return true;
}

struct function *recorder_take_sighting(struct recorder *recorder)
{
	return recorder->sightings.count ? recorder->sightings.items[--recorder->sightings.count]
					 : NULL;
}

void recorder_distrust_frames(struct recorder *recorder, const struct process *process)
{
	ARRAY_FOREACH(thread, recorder->threads.all)
		(*thread)->stack_stale |= (*thread)->process == process;
	kernel_ask_for_stacks(recorder->kernel, process->pid);
}

int recorder_finish(struct recorder *recorder, const char *why_unprobed)
{
	const module_array *modules = &recorder->processes->registry.all;

	feed_pass_time(&recorder->feed, recorder->end_ns);
	while (recorder->threads.all.count)
		lifecycle_end_thread(recorder, ARRAY_LAST(recorder->threads.all), recorder->end_ns);
	feed_settle(&recorder->feed);
	feed_check(&recorder->feed);
	silent_probes_mark(&recorder->processes->registry, recorder->emitter.catalog);
	extrapolation_finish(&recorder->extrapolation, modules,
			     cpu_time_add(recorder->end_cpu, -1, recorder->start_cpu), why_unprobed,
			     &recorder->edges);
	edge_counts_flush(&recorder->edges);
	if (!recorder->emitter.counts_only)
		hits_report_losses(recorder);
	return emitter_flush(&recorder->emitter);
}

void recorder_name_spots(struct recorder *recorder)
{
	const struct registry *registry = &recorder->processes->registry;
	struct catalog *catalog = recorder->emitter.catalog;

	spotting_name_kernel(&recorder->spotting);
	spotting_name_all_lines(&recorder->spotting, &registry->all, ALL_LINES_NS);
	if (registry->has_other_roots && spots_have_lines(&catalog->spots))
		catalog_add_note(catalog, NOTE_OTHER_ROOT);
}
