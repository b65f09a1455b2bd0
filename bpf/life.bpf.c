/* Which threads are targets: those found at the start, and their forks, execs and exits. */
#include "stack.h"

/* The targets' pids, in the collector's PID namespace. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, __u8);
} targets SEC(".maps");

static __always_inline __u32 id_for_collector(struct task_struct *task)
{
	struct pid *pid = task->thread_pid;
	__u64 level = shared.pid_level;
	const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);
	__u32 id = 0;

	if (pid->level >= level)
		bpf_probe_read_kernel(&id, sizeof(id),
				      numbers + level * bpf_core_type_size(struct upid));
	return id;
}

static __always_inline struct thread_state *adopt(struct task_struct *task, bool needs_stack)
{
	struct thread_state state = { .pid = id_for_collector(task->group_leader),
				      .needs_stack = needs_stack };
	__u32 pid = state.pid;

	if (!bpf_map_lookup_elem(&targets, &pid))
		return NULL;
	state.tid = id_for_collector(task);
	return bpf_task_storage_get(&threads, task, &state, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline void send_life(struct thread_state *thread, struct task_struct *task,
				      enum record_kind kind, __u32 other)
{
	struct record head = { .time_ns = bpf_ktime_get_ns(), .kind = kind };
	struct life_record *record = reserve(thread, sizeof(*record), head);

	if (!record)
		return;
	record->pid = thread->pid;
	record->other = other;
	bpf_probe_read_kernel(record->comm, sizeof(record->comm), task->comm);
	if (kind == RECORD_EXEC)
		bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	else
		submit(record);
}

/* A byte for each thread lets the collector, which reads them, empty the ring now and then. */
static __always_inline void report_progress(const struct bpf_iter__task *iterator)
{
	char mark = 0;

	bpf_seq_write(iterator->meta->seq, &mark, sizeof(mark));
}

/* Adopts the targets' threads, and while recording gives their names. */
SEC("iter/task")
int find_threads(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;
	struct thread_state *thread;

	if (!task || task->flags & PF_EXITING)
		return 0;
	shared.pid_level = bpf_get_current_task_btf()->thread_pid->level;
	thread = adopt(task, true);
	if (thread && shared.recording) {
		send_life(thread, task, RECORD_NAME, 0);
		report_progress(iterator);
	}
	return 0;
}

/* Says where each thread is, since one that sleeps may never say so itself. */
SEC("iter.s/task")
int locate_threads(struct bpf_iter__task *iterator)
{
	struct record head = { .kind = RECORD_PRESENT };
	struct task_struct *task = iterator->task;
	const struct pt_regs *regs;
	struct thread_state *thread;

	if (!task)
		return 0;
	thread = recorded_thread(task);
	if (!thread || !thread->needs_stack)
		return 0;
	regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	if (!task->on_cpu)
		head.flags = RECORD_OFF_CPU | send_stack(thread, task, regs, true);
	if (task->__state == TASK_RUNNING)
		head.flags |= RECORD_PREEMPTED;
	send_call(thread, head, regs->sp, regs->ip);
	report_progress(iterator);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	struct thread_state *thread;

	if (parent->tgid != child->tgid) {
		thread = recorded_thread(parent);
		if (thread)
			send_life(thread, parent, RECORD_CHILD, 0);
		return 0;
	}
	thread = adopt(child, !shared.recording);
	if (thread && shared.recording)
		send_life(thread, child, RECORD_FORK, id_for_collector(parent));
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	struct thread_state *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	__u32 old_tid;

	if (!thread)
		return 0;
	/* A thread that execs takes the leader's id. */
	old_tid = thread->tid;
	thread->tid = thread->pid;
	if (shared.recording)
		send_life(thread, task, RECORD_EXEC, old_tid);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct thread_state *thread = recorded_thread(task);

	if (thread)
		send_life(thread, task, RECORD_EXIT, 0);
	bpf_task_storage_delete(&threads, task);
	return 0;
}
