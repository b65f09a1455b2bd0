/*
 * Waits that came while the scheduler's hooks were off. The kernel's own counters of a task say how
 * many there were, and how long they took in all.
 */
#pragma once

#include "common.h"

static __always_inline __u64 switches_of(const struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* The collector now knows of all that @task did up to @time_ns. */
static __always_inline void note_seen(struct thread_state *thread, const struct task_struct *task,
				      __u64 time_ns, bool is_out)
{
	thread->seen_ns = time_ns;
	thread->seen_cpu_ns = task->se.sum_exec_runtime;
	thread->seen_switches = switches_of(task);
	thread->is_out = is_out;
	thread->cpu_lagged = false;
}

/* Reports the @waits that began since @task was last seen, and the end of the one that it was in.
 */
static __always_inline void send_unwatched(struct thread_state *thread,
					   const struct task_struct *task, __u64 waits, bool is_out)
{
	struct record head = { .time_ns = bpf_ktime_get_ns(),
			       .kind = RECORD_UNWATCHED,
			       .flags = is_out ? RECORD_STILL_OUT : 0 };
	__u64 since_ns = thread->seen_ns, cpu_ns = thread->seen_cpu_ns;
	__u64 switches = switches_of(task);
	struct unwatched_record *record;

	/* The iterator, or a program that interrupts this one, may be about to report them too. */
	if (__sync_lock_test_and_set(&thread->seen_switches, switches) == switches && waits)
		return;
	note_seen(thread, task, head.time_ns, is_out);
	thread->cpu_lagged = !is_out;
	thread->wake_up.time_ns = 0;
	record = reserve(thread, sizeof(*record), head);
	if (!record)
		return;
	record->since_ns = since_ns;
	record->cpu_ns = thread->seen_cpu_ns - cpu_ns;
	record->waits = waits;
	submit(record);
}

/* How many times @task has left a CPU unseen, less the @shown that the caller is about to send. */
static __always_inline __u64 unwatched_waits(const struct thread_state *thread,
					     const struct task_struct *task, const __u64 shown)
{
	__s64 waits = (__s64)(switches_of(task) - thread->seen_switches - shown);

	return shared.rations_waits && waits > 0 ? waits : 0;
}

/* Call before any record of a task that is running, and before reading the time for it. */
static __always_inline void catch_up(struct thread_state *thread, const struct task_struct *task,
				     const __u64 shown)
{
	__u64 waits;

	if (!shared.rations_waits)
		return;
	waits = unwatched_waits(thread, task, shown);
	/* At a switch the CPU time is whole, which makes up for its lag at the last report. */
	if (waits || thread->is_out || (shown && thread->cpu_lagged))
		send_unwatched(thread, task, waits, false);
}

/* NULL unless the current task is a target and the capture is running. */
static __always_inline struct thread_state *running_thread(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_state *thread = recorded_thread(task);

	if (thread)
		catch_up(thread, task, 0);
	return thread;
}
