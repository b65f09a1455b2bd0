#include "capture/stack/threads.h"

#include "capture/target/process.h"

struct recorded_thread *threads_add(struct threads *threads, uint32_t tid)
{
	struct recorded_thread *thread = NEW(struct recorded_thread);

	thread->frames.tid = tid;
	idmap_set(&threads->ids, tid, threads->all.count);
	ARRAY_PUSH(threads->all, thread);
	return thread;
}

void threads_remove(struct threads *threads, struct recorded_thread *thread)
{
	uint32_t id = idmap_get(&threads->ids, thread->frames.tid);
	struct recorded_thread *last = threads->all.items[--threads->all.count];

	threads->all.items[id] = last;
	idmap_set(&threads->ids, last->frames.tid, id);
	idmap_remove(&threads->ids, thread->frames.tid);
	frames_done(&thread->frames);
	snapshot_done(&thread->snapshot);
	ARRAY_FREE(thread->entry_frames.frames);
	ARRAY_FREE(thread->last_path);
	free(thread->kernel_stack);
	free(thread);
}

void threads_done(struct threads *threads)
{
	while (threads->all.count)
		threads_remove(threads, ARRAY_LAST(threads->all));
	ARRAY_FREE(threads->all);
	idmap_clear(&threads->ids);
}

static uint64_t since(uint64_t then, uint64_t now)
{
	return now > then ? now - then : 0;
}

static uint64_t ran_until(const struct recorded_thread *thread, uint64_t time_ns)
{
	return thread->ran_ns +
	       (thread->running_since_ns ? since(thread->running_since_ns, time_ns) : 0);
}

void thread_set_running(struct recorded_thread *thread, uint64_t time_ns, bool running)
{
	uint64_t ran_ns = ran_until(thread, time_ns);

	thread->process->ran_ns += ran_ns - thread->ran_ns;
	thread->ran_ns = ran_ns;
	thread->running_since_ns = running ? time_ns : 0;
}

struct thread_totals thread_advance(const struct recorded_thread *thread, uint64_t time_ns,
				    struct thread_totals *mark)
{
	struct thread_totals added = {
		.running_ns =
			since(mark->running_ns + thread->charged_ns, ran_until(thread, time_ns)),
		.window_ns = thread->window_ns - mark->window_ns,
		.anchor_hits = thread->anchor_hits - mark->anchor_hits,
		.lock_waits = since(mark->lock_waits, thread->lock_waits),
	};

	mark->running_ns += added.running_ns;
	mark->window_ns = thread->window_ns;
	mark->anchor_hits = thread->anchor_hits;
	mark->lock_waits += added.lock_waits;
	return added;
}
