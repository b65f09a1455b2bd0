/*
 * When the targets' threads leave a CPU, are woken, and get one again.
 *
 * Where probes know every frame, each wait is recorded, and has a stack if one is to spare.
 * Elsewhere a wait needs a copy of the stack, so only some are picked, and the others are summed
 * (wait_sums.h). All are picked while stacks come no faster than the collector allows. Beyond that,
 * the chance of a wait grows with the time since the thread last began one at the same place. So a
 * rare place is sure to be picked, and so is one whose waits are long; a wait that is long against
 * expectation is found by locate_threads(). A thread's sums are shared only among its own picks, so
 * its Nth wait has a chance of at least 1 in N, however many threads there are. The chance depends
 * only on the past, so its inverse is a fair weight.
 *
 * A wait's cause is found at the switch (causes.h). The waker leaves its name and the time with the
 * sleeper, and they travel in the record of the next switch, so a wake-up costs no record. A
 * wake-up on an interrupt's stack has no waker: the thread that happened to be running is a
 * bystander.
 */
#include "causes.h"
#include "crowding.h"
#include "hook_timing.h"
#include "kernel_stack.h"
#include "mmap_lock.h"
#include "stack.h"
#include "wait_sums.h"

#define NOT_PICKED (~0U)
#define MAX_WEIGHT (1U << 16)
#define FIRST_WAITS 32 /* all have the least chance of the last of them */
#define TOLD 1 /* in summed_since_ns: the collector knows that it is out, and awaits its return */
#define OTHER_STACK_BYTES (1 << 16)
#define NEAREST_WORDS 32

/* A hash of what seem to be the program's own return addresses. Global, for a stack of its own. */
__weak __noinline __u64 hash_nearest_callers(__u64 sp)
{
	const struct mm_struct *memory = bpf_get_current_task_btf()->mm;
	__u64 start = memory->start_code, size = memory->end_code - start;
	__u64 words[NEAREST_WORDS], hash = 0;

	bpf_probe_read_user(words, sizeof(words), (const void *)sp);
	/* Without a branch, or the verifier would follow each way through the loop. */
	for (int i = 0; i < NEAREST_WORDS; i++) {
		__s64 is_code = (words[i] - start - size) & ~(words[i] - start);

		barrier_var(is_code);
		hash += words[i] & is_code >> 63;
	}
	return hash;
}

/* Each place has two slots, so that a rare one seldom shares both with busy ones. */
static __always_inline __u64 note_place(struct thread_state *thread, const struct pt_regs *regs,
					const struct wait_record *wait)
{
	/* Outside a system call, a thread may be anywhere. */
	__u64 callers = thread->has_mixed_waits ? hash_nearest_callers(stack_pointer(regs)) : 0;
	__u64 place = is_in_system_call(regs)
			      ? instruction_pointer(regs) ^ stack_pointer(regs) << 17 ^ callers << 5
			      : 0;
	__u64 hash = hash_of(place + wait->cause);
	__u32 *first = &thread->began_us[hash >> 48 & (WAIT_PLACES - 1)];
	__u32 *second = &thread->began_us[hash >> 56 & (WAIT_PLACES - 1)];
	__u32 time_us = wait->call.head.time_ns >> 10;
	__u32 gap_us = time_us - *first > time_us - *second ? time_us - *first : time_us - *second;

	*first = *second = time_us;
	return gap_us + 1ULL;
}

static __always_inline void pay_for_stack(__u64 time_ns)
{
	__u64 due_ns = shared.next_wait_stack_ns;

	if (!due_ns || (__s64)(time_ns - due_ns) > (__s64)shared.wait_stack_burst_ns)
		due_ns = time_ns - shared.wait_stack_burst_ns;
	shared.next_wait_stack_ns = due_ns + shared.wait_stack_gap_ns;
}

/* Returns how many further waits it stands for, in WEIGHT_UNITs, or NOT_PICKED. */
static __always_inline __u32 pick(struct thread_state *thread, const struct pt_regs *regs,
				  const struct wait_record *wait)
{
	__u64 time_ns = wait->call.head.time_ns, due_ns = shared.next_wait_stack_ns;
	__u64 gap_us = note_place(thread, regs, wait);
	__s64 debt_us = (__s64)(due_ns - time_ns) >> 10;
	__u64 period = debt_us > (__s64)gap_us ? debt_us * WEIGHT_UNIT / gap_us : WEIGHT_UNIT;
	__u32 cause = wait->cause;
	__u64 most = cause < WAIT_CAUSE_COUNT ? thread->sums[cause].count : 0;

	most = most < FIRST_WAITS ? FIRST_WAITS : most;
	most = (most < MAX_WEIGHT ? most : MAX_WEIGHT) * WEIGHT_UNIT;
	period = period < most ? period : most;
	/* Only its record shows that the thread has left the goroutine or coroutine of its hit. */
	if (thread->traced_sp &&
	    thread->traced_sp - wait->call.sp + OTHER_STACK_BYTES > 2 * OTHER_STACK_BYTES)
		period = WEIGHT_UNIT;
	if (period > WEIGHT_UNIT && bpf_get_prandom_u32() % period >= WEIGHT_UNIT)
		return NOT_PICKED;
	return period - WEIGHT_UNIT;
}

static __always_inline void fill_wait_record(struct wait_record *to, const struct wait_record *from)
{
	to->call.sp = from->call.sp;
	to->call.address = from->call.address;
	to->weight = from->weight;
	to->cause = from->cause;
}

static __always_inline void send_wait(struct thread_state *thread, const struct wait_record *wait)
{
	struct wait_record *record = reserve(thread, sizeof(*record), wait->call.head);

	if (!record)
		return;
	fill_wait_record(record, wait);
	submit(record);
}

/* Returns false if it has to be summed. */
static __always_inline bool record_wait(struct thread_state *thread, struct task_struct *task,
					const struct pt_regs *regs, struct wait_record *wait)
{
	__u64 time_ns = wait->call.head.time_ns;
	bool needs_path = shared.wants_context;
	/* Probes know the frames, but not the lines or the inlined functions. */
	bool wants_stack =
		needs_path || (shared.wants_kernel_stacks && shared.next_wait_stack_ns <= time_ns);

	if (needs_path) {
		wait->weight = pick(thread, regs, wait);
		if (wait->weight == NOT_PICKED)
			return false;
		wait->call.head.flags = RECORD_PICKED;
	}
	send_sums(thread);
	if (wants_stack)
		pay_for_stack(time_ns);
	if (wants_stack || needs_stack(thread))
		wait->call.head.flags |= send_stack(thread->tid, task, regs, false);
	if (needs_path && !(wait->call.head.flags & RECORD_HAS_STACK))
		return false;
	/* Stopped in the middle of a probe hit, a thread has registers that do not unwind. */
	if (wait->call.head.flags & RECORD_HAS_STACK && !wait_is_imposed(wait->cause))
		note_stack_sent(thread);
	thread->traced_sp = 0;
	if (wait->call.head.flags & RECORD_HAS_STACK)
		send_kernel_stack(thread->tid, time_ns, task, NULL);
	send_wait(thread, wait);
	return true;
}

static __always_inline void leave_cpu(struct thread_state *thread, struct task_struct *task,
				      bool preempted)
{
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	struct wait_record wait = {
		.call = { .head = { .time_ns = bpf_ktime_get_ns(), .kind = RECORD_OUT },
			  .address = instruction_pointer(regs),
			  .sp = stable_sp(regs) },
		.cause = wait_cause_of(task, regs, preempted || task->__state == TASK_RUNNING),
	};

	/* The outgoing thread's memory is still the current one here. */
	if (wait.cause == WAIT_PAGE_FAULT && mmap_lock_flags(task) & RWSEM_FLAG_WAITERS &&
	    is_at_breakpoint(regs))
		wait.cause = WAIT_PROBES;
	if (wait.cause == WAIT_LOCK && waits_for_gil(thread, task, regs, false))
		wait.cause = WAIT_GIL;
	if (record_wait(thread, task, regs, &wait))
		return;
	thread->cause = wait.cause;
	thread->wake_up.time_ns = 0;
	if (!shared.has_summed_waits)
		shared.has_summed_waits = true;
	if (shared.tells_switches) {
		send_sums(thread);
		wait.call.head.kind = RECORD_SUMMED_OUT;
		wait.call.head.flags = 0;
		send_wait(thread, &wait);
		thread->summed_since_ns = wait.call.head.time_ns | TOLD;
	} else {
		thread->summed_since_ns = wait.call.head.time_ns & ~(__u64)TOLD;
	}
}

static __always_inline void send_in(struct thread_state *thread, struct record head)
{
	struct wake_record *record;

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

/* A few long waits among many short ones are likely to have other callers, which are worth a look.
 */
static __always_inline void note_length(struct thread_state *thread, const struct wait_sum *sum,
					__u64 length_ns)
{
	if (!is_surprising(sum, length_ns) || thread->cause == WAIT_PREEMPTED)
		return;
	thread->surprising_us += length_ns >> 10;
	thread->has_mixed_waits |= (__u64)thread->surprising_us << 10 > sum->time_ns / 3;
}

static __always_inline void get_cpu(struct thread_state *thread)
{
	/* locate_threads() may be about to record this wait. */
	__u64 since_ns = __sync_lock_test_and_set(&thread->summed_since_ns, 0);
	struct record head = { .time_ns = bpf_ktime_get_ns(), .kind = RECORD_IN };
	__u32 cause = thread->cause;

	if (since_ns && cause < WAIT_CAUSE_COUNT) {
		note_length(thread, &thread->sums[cause], head.time_ns - since_ns);
		thread->sums[cause].time_ns += head.time_ns - since_ns;
		thread->sums[cause].count++;
		thread->unsent_causes |= 1U << cause;
		if (!(since_ns & TOLD))
			return;
		send_sums(thread);
		head.kind = RECORD_SUMMED_IN;
	}
	send_in(thread, head);
}

static __always_inline struct thread_state *scheduled_thread(struct task_struct *task)
{
	return *target_mark(task) ? recorded_thread(task) : NULL;
}

static __always_inline void note_waker(struct thread_state *thread, void *context)
{
	struct task_struct *waker = bpf_get_current_task_btf();

	thread->wake_up.time_ns = bpf_ktime_get_ns();
	thread->wake_up.tid = WOKEN_BY_INTERRUPT;
	if (!is_in_interrupt(waker, context)) {
		/* In the host's namespace, a plain load saves three helper calls. */
		thread->wake_up.tid = shared.pid_level ? id_for_collector(waker) : waker->pid;
		__builtin_memcpy(thread->wake_up.comm, waker->comm, COMM_SIZE);
	}
}

/* Unlike sched_wakeup, this runs in the waker. It sends nothing: the switch that follows does. */
SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct thread_state *thread;
	__u64 began_ns;

	if (!*target_mark(task))
		return 0;
	began_ns = begin_timing(task);
	thread = recorded_thread(task);
	if (thread && !thread->summed_since_ns)
		note_waker(thread, ctx);
	end_timing(began_ns, 0);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
	struct thread_state *thread;
	__u64 began_ns, walk_ns = 0;

	follow_turns(previous, next);
	if (!*target_mark(previous) && !*target_mark(next))
		return 0;
	/* On its way to idle, a core has time to spare. */
	began_ns = next->pid ? begin_timing(*target_mark(previous) ? previous : next) : 0;
	thread = scheduled_thread(previous);
	if (thread) {
		thread->is_located = true;
		leave_cpu(thread, previous, preempted);
		walk_ns = thread->walk_ns;
	}
	thread = scheduled_thread(next);
	if (thread) {
		thread->is_located = true;
		get_cpu(thread);
	}
	end_timing(began_ns, walk_ns);
	return 0;
}

/* Says where a thread is that has sent nothing yet. One that sleeps may never say so itself. */
static __always_inline void describe(struct thread_state *thread, struct task_struct *task,
				     const struct pt_regs *regs, struct wait_record *wait)
{
	thread->is_located = true;
	wait->call.head.kind = RECORD_PRESENT;
	wait->cause = wait_cause_of(task, regs, task->__state == TASK_RUNNING);
	if (wait->cause == WAIT_LOCK && waits_for_gil(thread, task, regs, true))
		wait->cause = WAIT_GIL;
	if (!task->on_cpu)
		wait->call.head.flags |= RECORD_OFF_CPU;
}

/*
 * Brings the collector up to date with each thread: at the start, now and then while waits are
 * summed, before a window, and at the end. The threads go on meanwhile. It may sleep if it
 * can_read_others.
 */
SEC("iter/task")
int locate_threads(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;
	struct thread_state *thread = task ? scheduled_thread(task) : NULL;
	struct wait_record wait = { 0 }, *record;
	const struct pt_regs *regs;
	__u64 since_ns, state_ns = 0;
	bool wants_copy;

	if (!thread)
		return 0;
	regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	since_ns = thread->summed_since_ns;
	send_sums_of(thread, thread->unsent_causes);
	wait.call = (struct call_record){ .head = { .time_ns = since_ns, .tid = thread->tid },
					  .sp = stack_pointer(regs),
					  .address = instruction_pointer(regs) };
	if (since_ns) {
		wait.call.head.kind = RECORD_OUT;
		wait.cause = thread->cause;
		wants_copy = bpf_ktime_get_ns() - since_ns >= LONG_WAIT_NS;
	} else if (!thread->is_located) {
		describe(thread, task, regs, &wait);
		wants_copy = wait.call.head.flags & RECORD_OFF_CPU;
	} else {
		return 0;
	}
	if (wants_copy && send_stack(FOUND_STACK_TID, task, regs, true))
		wait.call.head.flags |= RECORD_HAS_STACK | RECORD_FOUND;
	if (wants_copy)
		send_kernel_stack(thread->tid, wait.call.head.time_ns, task, NULL);
	report_progress(iterator);
	if (since_ns && !(wait.call.head.flags & RECORD_HAS_STACK)) {
		shared.has_summed_waits = true;
		if (since_ns & TOLD)
			return 0;
		wait.call.head.kind = RECORD_SUMMED_OUT;
		state_ns = since_ns | TOLD;
	}
	/* The place in the ring comes first, so that it is before the record of the wait's end. */
	record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
	if (!record)
		return 0;
	record->call.head = wait.call.head;
	fill_wait_record(record, &wait);
	if (__sync_val_compare_and_swap(&thread->summed_since_ns, since_ns, state_ns) == since_ns)
		submit(record);
	else
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	return 0;
}
