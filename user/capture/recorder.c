#include "capture/recorder.h"

#include "base/clock.h"
#include "capture/hits.h"
#include "capture/procfs.h"

#include <string.h>

void recorder_init(struct recorder *recorder, struct emitter *emitter, const struct arming *arming,
		   const process_array *processes)
{
	*recorder = (struct recorder){
		.emitter = emitter,
		.arming = arming,
		.processes = processes,
		.tally = { .emitter = emitter },
		.counting = { .estimator = estimator_new(now_ns()),
			      .arming = arming,
			      .threads = &recorder->threads,
			      .tally = &recorder->tally,
			      .costs = &recorder->costs,
			      .cost_factor = 1 },
	};
}

void recorder_done(struct recorder *recorder)
{
	threads_done(&recorder->threads);
	paths_done(&recorder->paths);
	counting_done(&recorder->counting);
	tally_done(&recorder->tally);
}

static struct process *find_process(const struct recorder *recorder, uint32_t pid)
{
	ARRAY_FOREACH(process, *recorder->processes) {
		if ((*process)->pid == pid)
			return *process;
	}
	return NULL;
}

static bool is_life_record(const struct record *record)
{
	return record->kind >= RECORD_FORK && record->kind <= RECORD_EXIT;
}

static struct process *process_of(const struct recorder *recorder, const struct record *record)
{
	if (is_life_record(record))
		return find_process(recorder, ((const struct life_record *)record)->pid);
	if (recorder->processes->count == 1)
		return recorder->processes->items[0];
	return find_process(recorder, procfs_status_number(record->tid, "Tgid"));
}

static struct recorded_thread *add_thread(struct recorder *recorder, const struct record *record)
{
	struct process *process = process_of(recorder, record);
	struct recorded_thread *thread;

	if (!process)
		return NULL;
	thread = threads_add(&recorder->threads, record->tid);
	thread->process = process;
	thread->frames.emitter = recorder->emitter;
	thread->frames.last_ns = recorder->start_ns;
	return thread;
}

/* Only a running thread can be told: any event would end a suspension. */
static void follow_sampling(struct recorder *recorder, struct recorded_thread *thread)
{
	if (thread->sampling || thread->frames.out ||
	    !kernel_shared(recorder->arming->kernel)->sampling)
		return;
	frames_emit(&thread->frames, thread->frames.last_ns, EVENT_SAMPLING, 0);
	thread->sampling = true;
}

static void end_thread(struct recorder *recorder, struct recorded_thread *thread, uint64_t time_ns)
{
	follow_sampling(recorder, thread);
	if (!thread->frames.out)
		frames_leave(&thread->frames, time_ns, 0);
	frames_emit(&thread->frames, time_ns, EVENT_EXIT, 0);
	counting_report(&recorder->counting, thread, time_ns);
	threads_remove(&recorder->threads, thread);
}

static void observe(struct recorder *recorder, struct recorded_thread *thread, uint32_t cost_ns)
{
	recorder->observing_ns += cost_ns;
	thread_charge(thread, cost_ns);
}

static void on_sample(struct recorder *recorder, struct recorded_thread *thread,
		      const struct call_record *record)
{
	struct path path = path_of_sample(&recorder->paths, thread, record);

	observe(recorder, thread, recorder->costs.sample_ns);
	if (!thread->sampling)
		return;
	frames_sample(&thread->frames, record->head.time_ns, record->sp, path);
	counting_add_sample(&recorder->counting, thread->frames.tid, path);
}

static void on_out(struct recorder *recorder, struct recorded_thread *thread,
		   const struct call_record *record)
{
	struct path path = path_of_wait(&recorder->paths, thread, record);

	if (kernel_shared(recorder->arming->kernel)->wants_context)
		recorder->paths.inferred += !(record->head.flags & RECORD_HAS_STACK);
	recorder->switches++;
	thread->waits += !(record->head.flags & RECORD_PREEMPTED);
	recorder->switching_ns += recorder->costs.switch_ns;
	observe(recorder, thread, recorder->switch_ns);
	thread_set_running(thread, record->head.time_ns, false);
	frames_out(&thread->frames, record->head.time_ns, record->sp,
		   record->head.flags & RECORD_PREEMPTED, path);
}

static void on_in(struct recorded_thread *thread, uint64_t time_ns)
{
	thread_set_running(thread, time_ns, true);
	frames_in(&thread->frames, time_ns);
}

static void on_present(struct recorder *recorder, struct recorded_thread *thread,
		       const struct call_record *record)
{
	if (thread->started)
		return;
	if (record->head.flags & RECORD_OFF_CPU)
		frames_out(&thread->frames, recorder->start_ns, record->sp, false,
			   path_of_wait(&recorder->paths, thread, record));
	else
		on_in(thread, recorder->start_ns);
}

static void on_fork(struct recorder *recorder, struct recorded_thread *thread,
		    const struct life_record *record)
{
	struct catalog *catalog = recorder->emitter->catalog;
	uint32_t unknown = catalog_add_object(catalog, OBJECT_UNKNOWN, "");

	emitter_add(recorder->emitter,
		    (struct event){ .time_ns = record->head.time_ns,
				    .tid = record->head.tid,
				    .kind = EVENT_SPAWN,
				    .arg = catalog_add_function(catalog, unknown, "thread_start"),
				    .other = record->other });
	thread->frames.last_ns = record->head.time_ns;
	thread->frames.stack.count = 0; /* the exit of an earlier owner of the id may be lost */
	thread->frames.out = true;
	thread->stack_known = thread->started = true;
}

static void on_exec(struct recorder *recorder, struct recorded_thread *thread,
		    const struct life_record *record)
{
	struct recorded_thread *former = threads_find(&recorder->threads, record->other);

	/* The links of a process follow its leader, which an exec by another thread replaces. */
	if (record->other != record->head.tid) {
		if (former)
			end_thread(recorder, former, record->head.time_ns);
		ARRAY_FOREACH(module, thread->process->modules)
			(*module)->armed = false;
	}
	frames_leave(&thread->frames, record->head.time_ns, UINT64_MAX);
	thread->stack_known = true;
	contexts_clear(&recorder->paths.contexts);
	recorder->execs++;
	thread->process->leaderless = false;
	thread->process->mappings.count = 0;
	process_refresh(thread->process);
}

static void on_thread_exit(struct recorder *recorder, struct recorded_thread *thread,
			   const struct life_record *record)
{
	thread->process->leaderless |= record->head.tid == record->pid;
	end_thread(recorder, thread, record->head.time_ns);
}

static void on_life(struct recorder *recorder, struct recorded_thread *thread,
		    const struct life_record *record)
{
	char comm[COMM_SIZE + 1] = "";

	memcpy(comm, record->comm, COMM_SIZE);
	catalog_name_thread(recorder->emitter->catalog, record->head.tid, record->pid, comm);
	if (record->head.kind == RECORD_FORK)
		on_fork(recorder, thread, record);
	else if (record->head.kind == RECORD_EXEC)
		on_exec(recorder, thread, record);
	else if (record->head.kind == RECORD_CHILD)
		recorder->children++;
	else if (record->head.kind == RECORD_EXIT)
		on_thread_exit(recorder, thread, record);
}

/* A record that only a running thread can send. */
static void on_activity(struct recorder *recorder, struct recorded_thread *thread,
			const struct record *record)
{
	if (!thread->running_since_ns)
		on_in(thread, thread->started ? record->time_ns : recorder->start_ns);
	thread->started = true;
	follow_sampling(recorder, thread);
	if (record->kind == RECORD_OUT)
		on_out(recorder, thread, (const struct call_record *)record);
	else if (record->kind == RECORD_SAMPLE)
		on_sample(recorder, thread, (const struct call_record *)record);
	else
		hits_record(recorder, thread, record);
}

static void on_stack_part(struct recorder *recorder, struct recorded_thread *thread,
			  const struct record *record)
{
	if (record->kind == RECORD_REGISTERS)
		snapshot_begin(&thread->snapshot, (const struct registers_record *)record);
	else if (record->kind == RECORD_PATCH)
		snapshot_patch(&thread->snapshot, (const struct call_record *)record);
	else
		snapshot_add_page(&thread->snapshot, (const struct page_record *)record);
	if (record->kind == RECORD_PAGE)
		recorder->observing_ns += recorder->costs.page_ns;
}

static void handle_record(void *context, const struct record *record, size_t size)
{
	struct recorder *recorder = context;
	struct recorded_thread *thread;

	(void)size;
	if (record->kind == RECORD_ALARM)
		return;
	thread = threads_find(&recorder->threads, record->tid) ?: add_thread(recorder, record);
	if (!thread)
		return;
	if (recorder->counting.window)
		counting_pass_time(&recorder->counting, record->time_ns);
	if (record->flags & RECORD_AFTER_LOSS) {
		frames_emit(&thread->frames, record->time_ns, EVENT_LOST, 0);
		thread->after_loss = true;
	}
	if (record->kind <= RECORD_OUT) {
		on_activity(recorder, thread, record);
	} else if (is_life_record(record)) {
		on_life(recorder, thread, (const struct life_record *)record);
	} else if (record->kind >= RECORD_REGISTERS) {
		on_stack_part(recorder, thread, record);
	} else {
		if (record->kind == RECORD_IN)
			on_in(thread, record->time_ns);
		else
			on_present(recorder, thread, (const struct call_record *)record);
		thread->started = true;
	}
}

struct record_handler recorder_handler(struct recorder *recorder)
{
	return (struct record_handler){ handle_record, recorder };
}

void recorder_finish(struct recorder *recorder, uint64_t end_ns)
{
	counting_pass_time(&recorder->counting, end_ns);
	while (recorder->threads.all.count)
		end_thread(recorder, ARRAY_LAST(recorder->threads.all), end_ns);
	counting_settle(&recorder->counting);
	counting_check(&recorder->counting);
	tally_flush(&recorder->tally);
	if (!recorder->emitter->counts_only)
		hits_report_losses(recorder);
}
