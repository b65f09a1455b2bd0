/* When the targets' threads leave a CPU, are woken, and get one again. */
#include "mmap_lock.h"
#include "stack.h"
#include "unwatched.h"
#include "waits.h"

/* Two callers of one function often wait at the same depth. The top of the stack tells which. */
static __always_inline void send_with_top(struct thread_state *thread, struct record head,
					  const struct pt_regs *regs, __u64 sp)
{
	struct wait_record *record;

	head.flags |= RECORD_HAS_TOP;
	record = reserve(thread, sizeof(*record), head);
	if (!record)
		return;
	record->call.sp = sp;
	record->sp = regs->sp;
	record->call.address = regs->ip;
	record->bp = regs->bp;
	/* It fails where the top reaches into a page that was never touched. */
	if (bpf_probe_read_user(record->top, sizeof(record->top), (const void *)regs->sp))
		record->call.head.flags &= ~RECORD_HAS_TOP;
	submit(record);
}

static __always_inline void send_out(struct thread_state *thread, struct task_struct *task,
				     bool preempted)
{
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	struct record head = { .time_ns = bpf_ktime_get_ns(), .kind = RECORD_OUT };
	__u64 sp = stable_sp(regs);

	note_seen(thread, task, head.time_ns, true);
	if (preempted || task->__state == TASK_RUNNING)
		head.flags = RECORD_PREEMPTED;
	head.site = wait_cause_of(task, regs, head.flags);
	head.function = is_in_system_call(regs);
	/* The outgoing thread's memory is still the current one here. */
	if (head.site == WAIT_PAGE_FAULT && mmap_lock_has_waiters(task) && is_at_breakpoint(regs))
		head.site = WAIT_PROBES;
	if (wants_stack(thread, regs->ip, sp, head.time_ns, !wait_is_imposed(head.site)))
		head.flags |= send_stack(thread, task, regs, false);
	/* Stopped in the middle of a probe hit, a thread has registers that do not unwind. */
	if (head.flags & RECORD_HAS_STACK && !wait_is_imposed(head.site))
		thread->needs_stack = false;
	if (shared.wants_context && !(head.flags & RECORD_HAS_STACK))
		send_with_top(thread, head, regs, sp);
	else
		send_call(thread, head, sp, regs->ip);
}

static __always_inline void send_in(struct thread_state *thread, const struct task_struct *task)
{
	struct record head = { .time_ns = bpf_ktime_get_ns(), .kind = RECORD_IN };
	struct wake_record *record;

	note_seen(thread, task, head.time_ns, false);
	if (!thread->wake_up.time_ns) {
		record = reserve(thread, sizeof(head), head);
	} else {
		head.flags = RECORD_WOKEN;
		record = reserve(thread, sizeof(*record), head);
		if (record)
			record->wake_up = thread->wake_up;
		thread->wake_up.time_ns = 0;
	}
	if (record)
		submit(record);
}

static __always_inline struct thread_state *scheduled_thread(struct task_struct *task)
{
	return *target_mark(task) ? recorded_thread(task) : NULL;
}

/* Unlike sched_wakeup, this runs in the waker. It sends nothing: the switch that follows does. */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct thread_state *thread = scheduled_thread(task);
	struct task_struct *waker;

	if (!thread)
		return 0;
	waker = bpf_get_current_task_btf();
	thread->wake_up.time_ns = bpf_ktime_get_ns();
	thread->wake_up.tid = WOKEN_BY_INTERRUPT;
	if (!is_in_interrupt(waker, ctx)) {
		/* In the host's namespace, a plain load saves three helper calls. */
		thread->wake_up.tid = shared.pid_level ? id_for_collector(waker) : waker->pid;
		__builtin_memcpy(thread->wake_up.comm, waker->comm, COMM_SIZE);
	}
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
	struct thread_state *thread = scheduled_thread(previous);
	__u64 waits;

	if (thread) {
		catch_up(thread, previous, 1);
		send_out(thread, previous, preempted);
	}
	thread = scheduled_thread(next);
	if (!thread)
		return 0;
	waits = unwatched_waits(thread, next, 0);
	if (waits)
		send_unwatched(thread, next, waits, false);
	else
		send_in(thread, next);
	return 0;
}
