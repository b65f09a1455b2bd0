#include "capture/recorder.h"

#include "capture/procfs.h"

#include <string.h>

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

static struct recorded_thread *find_thread(const struct recorder *recorder, uint32_t tid)
{
	uint32_t id = idmap_get(&recorder->thread_ids, tid);

	return id == NO_ID ? NULL : recorder->threads.items[id];
}

static struct recorded_thread *add_thread(struct recorder *recorder, const struct record *record)
{
	struct process *process = process_of(recorder, record);
	struct recorded_thread *thread;

	if (!process)
		return NULL;
	thread = NEW(struct recorded_thread);
	thread->process = process;
	thread->frames = (struct frames){ .emitter = recorder->emitter,
					  .tid = record->tid,
					  .last_ns = recorder->start_ns };
	idmap_set(&recorder->thread_ids, record->tid, recorder->threads.count);
	ARRAY_PUSH(recorder->threads, thread);
	return thread;
}

static void free_thread(struct recorded_thread *thread)
{
	frames_done(&thread->frames);
	snapshot_done(&thread->snapshot);
	free(thread);
}

static void end_thread(struct recorder *recorder, struct recorded_thread *thread, uint64_t time_ns)
{
	uint32_t id = idmap_get(&recorder->thread_ids, thread->frames.tid);
	struct recorded_thread *last = recorder->threads.items[--recorder->threads.count];

	if (!thread->frames.out)
		frames_leave(&thread->frames, time_ns, 0);
	frames_emit(&thread->frames, time_ns, EVENT_EXIT, 0);
	recorder->threads.items[id] = last;
	idmap_set(&recorder->thread_ids, last->frames.tid, id);
	idmap_remove(&recorder->thread_ids, thread->frames.tid);
	free_thread(thread);
}

/* The shown frames of the thread's copied stack whose slots are at least @lowest_slot. */
static struct path walk_stack(struct recorder *recorder, struct recorded_thread *thread,
			      const struct record *record, uint64_t lowest_slot)
{
	bool whole = snapshot_walk(&thread->snapshot, thread->process, &recorder->steps);
	struct path path;
	size_t kept = 0;

	/* It may have been stopped in the middle of a probe hit, with registers that mislead. */
	if (!whole && record->kind != RECORD_HIT && record->flags & RECORD_PREEMPTED)
		return (struct path){ 0 };
	ARRAY_FOREACH(step, recorder->steps) {
		if (!step->function->module->hidden && step->slot >= lowest_slot)
			recorder->steps.items[kept++] = *step;
	}
	path = (struct path){ recorder->steps.items, kept };
	if (!thread->stack_known)
		frames_restore(&thread->frames, path);
	thread->stack_known = true;
	return path;
}

/* The path at @record: from its own stack, or else from the last one copied at the same place. */
static struct path find_path(struct recorder *recorder, struct recorded_thread *thread,
			     const struct call_record *record, uint64_t lowest_slot)
{
	struct path path;

	if (!(record->head.flags & RECORD_HAS_STACK))
		return contexts_recall(&recorder->contexts, record->address, record->sp);
	path = walk_stack(recorder, thread, &record->head, lowest_slot);
	contexts_remember(&recorder->contexts, record->address, record->sp, path);
	return path;
}

static void emit_missed(struct recorder *recorder, struct function *function, uint64_t hits)
{
	emitter_add(recorder->emitter,
		    (struct event){ .kind = EVENT_MISSED,
				    .arg = function_id(function, recorder->emitter->catalog),
				    .other = MIN(hits, UINT32_MAX) });
}

/* The whole path where untraced functions may be on it, and else what the return address shows. */
static struct path find_callers(struct recorder *recorder, struct recorded_thread *thread,
				const struct call_record *record, const struct entry *entry)
{
	struct path path = find_path(recorder, thread, record, entry->slot + 1);
	step_array *callers = &recorder->callers;
	struct function *nearest;

	callers->count = 0;
	walk_one_call(thread->process, entry->return_address, entry->function, entry->slot,
		      callers);
	nearest = callers->count ? callers->items[0].function : NULL;
	if (entry->function->never_called)
		return (struct path){ 0 };
	if (!nearest || nearest->module->hidden)
		return path;
	if (nearest->traced || !path.count)
		return (struct path){ callers->items, callers->count };
	callers->items[0] = path.steps[path.count - 1];
	ARRAY_RESERVE(*callers, path.count + callers->count);
	memmove(callers->items + path.count - 1, callers->items,
		callers->count * sizeof(*callers->items));
	memcpy(callers->items, path.steps, (path.count - 1) * sizeof(*path.steps));
	callers->count += path.count - 1;
	return (struct path){ callers->items, callers->count };
}

static void on_entry(struct recorder *recorder, struct recorded_thread *thread,
		     const struct probe *probe, const struct call_record *record)
{
	const struct mapping *mapping = process_mapping_at(thread->process, record->address);

	struct entry entry = {
		.function = probe_function(probe),
		.slot = record->sp + probe->site.slot_offset,
		.return_address = record->address,
		.watched = mapping && idmap_get(&mapping->module->watched_returns,
						record->address - mapping->bias) != NO_ID,
		.uretprobe = probe->site.roles & SITE_URETPROBE,
	};
	struct path callers = find_callers(recorder, thread, record, &entry);

	if (thread->after_loss)
		emit_missed(recorder, entry.function, 1);
	thread->after_loss = false;
	frames_enter(&thread->frames, record->head.time_ns, &entry, callers);
}

static void on_site(struct recorder *recorder, struct recorded_thread *thread,
		    const struct probe *probe, const struct short_record *record)
{
	const struct site *site = &probe->site;
	uint64_t time_ns = record->head.time_ns, slot = record->sp + MAX(site->slot_offset, 0);
	uint8_t roles = probe_function(probe)->traced ? site->roles : site->roles & SITE_RESUME;

	if (!(roles & SITE_ENTRY) && record->head.flags & RECORD_HAS_STACK)
		walk_stack(recorder, thread, &record->head, 0);
	if (roles & SITE_RESUME)
		frames_leave(&thread->frames, time_ns, slot);
	if (roles & SITE_ENTRY)
		on_entry(recorder, thread, probe, (const struct call_record *)record);
	if (roles & SITE_EXIT)
		frames_leave(&thread->frames, time_ns, slot + 1);
	if (roles & SITE_TAIL && record->head.flags & RECORD_TAKEN)
		frames_jump(&thread->frames, time_ns, slot,
			    site->tail_target == NO_ID
				    ? NULL
				    : &probe->module->functions[site->tail_target]);
}

static void on_hit(struct recorder *recorder, struct recorded_thread *thread,
		   const struct short_record *record)
{
	const struct probe *probe = &recorder->probes->table.items[record->head.probe];
	struct hit_cost cost =
		probe->site.emulated ? recorder->costs.emulated : recorder->costs.stepped;

	if (record->head.kind == RECORD_RETURN)
		cost = recorder->costs.uretprobe;
	recorder->probe_hits++;
	recorder->overhead_ns += hit_cost_ns(cost);
	if (thread->frames.out)
		frames_in(&thread->frames, record->head.time_ns);
	frames_charge(&thread->frames, cost.before_ns);
	if (record->head.kind == RECORD_RETURN)
		frames_leave(&thread->frames, record->head.time_ns, record->sp);
	else
		on_site(recorder, thread, probe, record);
	frames_charge(&thread->frames, cost.after_ns);
}

static void on_out(struct recorder *recorder, struct recorded_thread *thread,
		   const struct call_record *record)
{
	struct path path = find_path(recorder, thread, record, 0);

	frames_out(&thread->frames, record->head.time_ns, record->sp,
		   record->head.flags & RECORD_PREEMPTED, path);
}

static void on_present(struct recorder *recorder, struct recorded_thread *thread,
		       const struct call_record *record)
{
	if (thread->started)
		return;
	if (record->head.flags & RECORD_OFF_CPU)
		frames_out(&thread->frames, recorder->start_ns, record->sp, false,
			   find_path(recorder, thread, record, 0));
	else
		frames_in(&thread->frames, recorder->start_ns);
}

static void on_fork(struct recorder *recorder, struct recorded_thread *thread,
		    const struct life_record *record)
{
	struct catalog *catalog = recorder->emitter->catalog;
	uint32_t unknown = catalog_add_object(catalog, "unknown", "");

	emitter_add(recorder->emitter,
		    (struct event){ .time_ns = record->head.time_ns,
				    .tid = record->head.tid,
				    .kind = EVENT_SPAWN,
				    .arg = catalog_add_function(catalog, unknown, "thread_start"),
				    .other = record->other });
	thread->frames.last_ns = record->head.time_ns;
	thread->frames.stack.count = 0; /* the exit of an earlier owner of the id may be lost */
	thread->frames.out = true;
	thread->stack_known = true;
}

static void on_exec(struct recorder *recorder, struct recorded_thread *thread,
		    const struct life_record *record)
{
	struct recorded_thread *former = find_thread(recorder, record->other);

	/* The links of a process follow its leader, which an exec by another thread replaces. */
	if (record->other != record->head.tid) {
		if (former)
			end_thread(recorder, former, record->head.time_ns);
		ARRAY_FOREACH(module, thread->process->modules)
			(*module)->armed = false;
	}
	frames_leave(&thread->frames, record->head.time_ns, UINT64_MAX);
	thread->stack_known = true;
	contexts_clear(&recorder->contexts);
	recorder->execs++;
	thread->process->mappings.count = 0;
	process_refresh(thread->process);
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
		end_thread(recorder, thread, record->head.time_ns);
}

static void handle_record(void *context, const struct record *record, size_t size)
{
	struct recorder *recorder = context;
	struct recorded_thread *thread =
		find_thread(recorder, record->tid) ?: add_thread(recorder, record);
	const void *whole = record;

	(void)size;
	if (!thread)
		return;
	if (record->flags & RECORD_AFTER_LOSS) {
		frames_emit(&thread->frames, record->time_ns, EVENT_LOST, 0);
		thread->after_loss = true;
	}
	switch (record->kind) {
	case RECORD_HIT:
	case RECORD_RETURN:
		on_hit(recorder, thread, whole);
		break;
	case RECORD_OUT:
		on_out(recorder, thread, whole);
		break;
	case RECORD_IN:
		frames_in(&thread->frames, record->time_ns);
		break;
	case RECORD_PRESENT:
		on_present(recorder, thread, whole);
		break;
	case RECORD_REGISTERS:
		snapshot_begin(&thread->snapshot, whole);
		return;
	case RECORD_PATCH:
		snapshot_patch(&thread->snapshot, whole);
		return;
	case RECORD_PAGE:
		snapshot_add_page(&thread->snapshot, whole);
		return;
	default:
		thread->started |= record->kind == RECORD_FORK;
		on_life(recorder, thread, whole);
		return;
	}
	thread->started = true;
}

struct record_handler recorder_handler(struct recorder *recorder)
{
	return (struct record_handler){ handle_record, recorder };
}

static void on_lost_hits(void *context, uint32_t probe, uint64_t hits)
{
	struct recorder *recorder = context;

	emit_missed(recorder, probe_function(&recorder->probes->table.items[probe]), hits);
}

void recorder_finish(struct recorder *recorder, uint64_t end_ns)
{
	struct kernel *kernel = recorder->probes->kernel;

	while (recorder->threads.count)
		end_thread(recorder, ARRAY_LAST(recorder->threads), end_ns);
	kernel_visit_lost_hits(kernel, on_lost_hits, recorder);
	if (!kernel_shared(kernel)->lost_unattributed)
		return;
	/* Any function may have lost some. */
	ARRAY_FOREACH(probe, recorder->probes->table) {
		if (probe->site.roles & SITE_ENTRY)
			emit_missed(recorder, probe_function(probe), 1);
	}
}

void recorder_done(struct recorder *recorder)
{
	ARRAY_FOREACH(thread, recorder->threads)
		free_thread(*thread);
	ARRAY_FREE(recorder->threads);
	idmap_clear(&recorder->thread_ids);
	contexts_clear(&recorder->contexts);
	ARRAY_FREE(recorder->steps);
	ARRAY_FREE(recorder->callers);
}
