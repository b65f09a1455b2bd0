/* Which threads are targets: those found at the start, and their forks, execs and exits. */
#include "stack.h"
#include "unwatched.h"
#include "waits.h"

/* posix_spawn() alone blocks the two signals that the C library keeps for itself. */
#define LIBRARY_SIGNALS (3ULL << 31)

/* A thread keeps its CPU for a moment after the record of its leaving. */
#define LONGEST_SWITCH_NS 100000

/* The pids of the processes that were asked for, in the collector's PID namespace. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, __u32);
	__type(value, __u8);
} targets SEC(".maps");

/* By thread id, the signal that was sent only to stop it. The tracer takes both away. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, __u32);
} hold_signals SEC(".maps");

static __always_inline struct thread_state *adopt(struct task_struct *task, bool needs_stack)
{
	struct thread_state state = { .tid = id_for_collector(task),
				      .pid = process_id_for_collector(task),
				      .needs_stack = needs_stack };

	*target_mark(task) = true;
	return bpf_task_storage_get(&threads, task, &state, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline bool is_asked_for(struct task_struct *task)
{
	__u32 pid = process_id_for_collector(task);

	return bpf_map_lookup_elem(&targets, &pid);
}

static __always_inline __u32 held_flag(struct task_struct *task)
{
	return shared.holding && task->ptrace &&
			       BPF_CORE_READ(task, parent, tgid) == (int)shared.collector_tgid
		       ? RECORD_HELD
		       : 0;
}

/* @detail has the kind, the flags and the fields that depend on them. */
static __always_inline void send_life(struct thread_state *thread, struct task_struct *task,
				      struct life_record detail, bool is_urgent)
{
	struct life_record *record;

	detail.head.time_ns = bpf_ktime_get_ns();
	record = reserve(thread, sizeof(*record), detail.head);
	if (!record)
		return;
	record->pid = thread->pid;
	record->other = detail.other;
	record->inode = detail.inode;
	bpf_probe_read_kernel(record->comm, sizeof(record->comm), task->comm);
	if (is_urgent)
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
	struct task_struct *task = iterator->task, *collector = bpf_get_current_task_btf();
	struct thread_state *thread;

	if (!task || task->flags & PF_EXITING)
		return 0;
	shared.pid_level = BPF_CORE_READ(collector, thread_pid, level);
	shared.collector_tgid = collector->tgid;
	thread = is_asked_for(task) ? adopt(task, true) : recorded_thread(task);
	if (thread && shared.recording) {
		if (!thread->seen_ns)
			note_seen(thread, task, bpf_ktime_get_ns(), !task->on_cpu);
		send_life(thread, task, (struct life_record){ .head.kind = RECORD_NAME }, false);
		report_progress(iterator);
	}
	return 0;
}

/* Whether to say where @task is. One that sleeps may never say so itself. */
static __always_inline bool needs_locating(struct thread_state *thread, struct task_struct *task,
					   bool is_out)
{
	__u64 waits = unwatched_waits(thread, task, 0);

	if (!shared.rations_waits)
		return thread->needs_stack;
	if (waits ||
	    (!is_out && thread->is_out && bpf_ktime_get_ns() - thread->seen_ns > LONGEST_SWITCH_NS))
		send_unwatched(thread, task, waits, is_out);
	return is_out && waits;
}

/* At the start, and whenever the scheduler's hooks are back. */
SEC("iter.s/task")
int locate_threads(struct bpf_iter__task *iterator)
{
	struct record head = { .kind = RECORD_PRESENT };
	struct task_struct *task = iterator->task;
	const struct pt_regs *regs;
	struct thread_state *thread;
	__u64 seen_ns;
	bool is_out;

	if (!task)
		return 0;
	thread = recorded_thread(task);
	is_out = !task->on_cpu;
	if (!thread || !needs_locating(thread, task, is_out))
		return 0;
	seen_ns = thread->seen_ns;
	regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	if (is_out)
		head.flags = RECORD_OFF_CPU | send_stack(thread, task, regs, true);
	if (task->__state == TASK_RUNNING)
		head.flags |= RECORD_PREEMPTED;
	head.site = wait_cause_of(task, regs, head.flags & RECORD_PREEMPTED);
	/* If it has moved meanwhile, its own records tell. */
	if (!shared.rations_waits || thread->seen_ns == seen_ns)
		send_call(thread, head, regs->sp, regs->ip);
	report_progress(iterator);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	struct thread_state *forker = bpf_task_storage_get(&threads, parent, NULL, 0), *thread;
	struct life_record detail = { .head.kind = RECORD_FORK };
	bool is_process = parent->tgid != child->tgid;

	/* While the threads are being found, the parent may not have been reached yet. */
	if (!forker && !is_process && is_asked_for(parent))
		forker = adopt(parent, true);
	if (!forker)
		return 0;
	if (is_process)
		detail.head.flags = held_flag(child);
	if (is_process && BPF_CORE_READ(child, mm) == BPF_CORE_READ(parent, mm) &&
	    (parent->blocked.sig[0] & LIBRARY_SIGNALS) == LIBRARY_SIGNALS)
		detail.head.flags |= RECORD_SPAWNED;
	if (is_process && !shared.follows_children) {
		/* It becomes a candidate. */
		if (shared.scouting)
			*target_mark(child) = true;
		detail.head.kind = RECORD_CHILD;
		detail.other = id_for_collector(child);
		if (shared.recording)
			send_life(forker, parent, detail, true);
		return 0;
	}
	detail.other = forker->tid;
	detail.parent_pid = forker->pid;
	thread = adopt(child, is_process || !shared.recording);
	if (!thread || !shared.recording)
		return 0;
	note_seen(thread, child, bpf_ktime_get_ns(), true);
	send_life(thread, child, detail, is_process);
	return 0;
}

static __always_inline void send_candidate(struct task_struct *task, const char *comm, __u32 flags)
{
	struct life_record record = { .head.kind = RECORD_CANDIDATE, .head.flags = flags };

	if (!shared.scouting || !shared.recording || task->pid != task->tgid ||
	    !BPF_CORE_READ(task, mm) || recorded_thread(task))
		return;
	/* The helper of a collector. */
	if (!task->exit_signal && BPF_CORE_READ(task, mm) == BPF_CORE_READ(task, parent, mm))
		return;
	/* The collector may adopt it, and cannot tell its slot from another PID namespace. */
	*target_mark(task) = true;
	record.pid = id_for_collector(task);
	bpf_probe_read_kernel_str(record.comm, sizeof(record.comm), comm);
	if (record.pid)
		bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
}

/* An exec renames too, but its new program is not mapped yet. */
SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *comm)
{
	if (BPF_CORE_READ(task, mm, end_code))
		send_candidate(task, comm, 0);
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_change, void *cgroup, const char *path, struct task_struct *task)
{
	send_candidate(task, task->comm, RECORD_MOVED);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	struct thread_state *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	struct life_record detail = { .head.kind = RECORD_EXEC };

	if (!thread) {
		send_candidate(task, task->comm, 0);
		return 0;
	}
	/* A thread that execs takes the leader's id. */
	detail.other = thread->tid;
	detail.head.flags = held_flag(task);
	detail.inode = BPF_CORE_READ(task, mm, exe_file, f_inode, i_ino);
	if (shared.recording)
		catch_up(thread, task, 0);
	thread->tid = thread->pid;
	if (shared.recording)
		send_life(thread, task, detail, true);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct thread_state *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	struct life_record detail = { .head.kind = RECORD_EXIT };
	struct thread_state last;

	if (!thread)
		return 0;
	if (shared.recording)
		catch_up(thread, task, 0);
	/* A sample or a switch after the record of its exit would look like another thread. */
	last = *thread;
	bpf_task_storage_delete(&threads, task);
	/* Its pid is about to be free for another process. */
	if (!BPF_CORE_READ(task, signal, live.counter))
		bpf_map_delete_elem(&targets, &last.pid);
	else if (!(BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT))
		detail.head.flags = RECORD_ALONE;
	if (shared.recording)
		send_life(&last, task, detail, false);
	return 0;
}

/*
 * A traced thread stops at any signal, before its next instruction. These two are ignored by
 * default, so nothing happens if the tracer is gone by then.
 */
static __always_inline __u32 stop_for_tracer(const struct thread_state *thread,
					     struct task_struct *task)
{
	__u64 blocked = task->blocked.sig[0];
	__u32 signal = blocked >> (SIGURG - 1) & 1 ? SIGWINCH : SIGURG, tid = thread->tid;

	if (!held_flag(task) || blocked >> (signal - 1) & 1 ||
	    bpf_map_update_elem(&hold_signals, &tid, &signal, BPF_ANY))
		return 0;
	if (!bpf_send_signal_thread(signal))
		return RECORD_HELD;
	bpf_map_delete_elem(&hold_signals, &tid);
	return 0;
}

/*
 * Mappings change under this lock. It is taken far less often than a system call is made, so its
 * tracepoints cost the rest of the host less than those of mmap() and munmap() would.
 */
SEC("tp_btf/mmap_lock_start_locking")
int on_mappings_locked(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_state *thread;

	if (!is_unmapping((const struct pt_regs *)bpf_task_pt_regs(task)))
		return 0;
	thread = recorded_thread(task);
	if (thread)
		thread->code_pages = BPF_CORE_READ(task, mm, exec_vm);
	return 0;
}

SEC("tp_btf/mmap_lock_released")
int on_mappings_released(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	struct life_record detail = { .head.kind = RECORD_MAP };
	struct thread_state *thread;

	if (!is_unmapping(regs) && !is_mapping_code(regs))
		return 0;
	thread = recorded_thread(task);
	if (!thread ||
	    (is_unmapping(regs) && thread->code_pages == (__u32)BPF_CORE_READ(task, mm, exec_vm)))
		return 0;
	if (is_mapping_code(regs)) {
		struct inode *inode = inode_of(task, mapped_descriptor(regs));

		detail.inode = BPF_CORE_READ(inode, i_ino);
	}
	detail.head.flags = stop_for_tracer(thread, task);
	send_life(thread, task, detail, true);
	return 0;
}
