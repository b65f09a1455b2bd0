/* Which threads are targets: those found at the start, and their forks, execs and exits. */
#include "hook_timing.h"
#include "moved_code.h"
#include "registers.h"
#include "tasks.h"
#include "wait_sums.h"
#include "walked_processes.h"

/* Only a runtime, as in posix_spawn(), blocks the two signals that the C library keeps for itself.
 */
#define LIBRARY_SIGNALS (3ULL << 31)

/* The pids of the processes whose threads are being found, in the collector's PID namespace. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, __u32);
	__type(value, __u8);
} targets SEC(".maps");

/* By thread id, for a thread whose first record does not give its process. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 14);
	__type(key, __u32);
	__type(value, __u32);
} pids SEC(".maps");

/* By thread id, the signal that was sent only to stop it. The tracer takes both away. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, __u32);
} hold_signals SEC(".maps");

static __always_inline struct thread_state *adopt(struct task_struct *task, bool needs_stack)
{
	struct thread_state *thread =
		bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u32 pid;

	*target_mark(task) = true;
	if (!thread)
		__sync_fetch_and_add(&shared.lost_threads, 1);
	if (!thread || thread->tid)
		return thread;
	thread->tid = id_for_collector(task);
	thread->needs_stack = needs_stack;
	pid = process_id_for_collector(task);
	bpf_map_update_elem(&pids, &thread->tid, &pid, BPF_ANY);
	thread->pid = pid;
	return thread;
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
	record->pid = detail.pid ?: thread->pid;
	record->other = detail.other;
	record->inode = detail.inode;
	record->address = detail.address;
	bpf_probe_read_kernel(record->comm, sizeof(record->comm), task->comm);
	if (is_urgent && (shared.is_attentive || detail.head.flags & RECORD_HELD))
		bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
	else
		submit(record);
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
	shared.collector_memory = (__u64)BPF_CORE_READ(collector, mm);
	thread = is_asked_for(task) ? adopt(task, true) : target_thread(task);
	if (thread && shared.recording) {
		send_life(thread, task, (struct life_record){ .head.kind = RECORD_NAME }, false);
		report_progress(iterator);
	} else if (thread) {
		/* Whatever it sent during the calibration was thrown away. */
		thread->needs_stack = true;
		thread->is_located = false;
	}
	return 0;
}

static __always_inline void follow_fork(struct thread_state *forker, struct task_struct *parent,
					struct task_struct *child)
{
	struct life_record detail = { .head.kind = RECORD_FORK };
	bool is_process = parent->tgid != child->tgid;
	struct thread_state *thread;

	if (is_process)
		detail.head.flags = held_flag(child);
	detail.address = instruction_pointer((const struct pt_regs *)bpf_task_pt_regs(parent));
	if (is_process && BPF_CORE_READ(child, mm) == BPF_CORE_READ(parent, mm) &&
	    (parent->blocked.sig[0] & LIBRARY_SIGNALS) == LIBRARY_SIGNALS)
		detail.head.flags |= RECORD_SPAWNED;
	if (is_process && !shared.follows_children) {
		/* It becomes a candidate. */
		if (shared.discovering)
			*target_mark(child) = true;
		detail.head.kind = RECORD_CHILD;
		detail.other = id_for_collector(child);
		if (shared.recording)
			send_life(forker, parent, detail, true);
		else
			shared.has_early_stray = true;
		return;
	}
	detail.other = forker->tid;
	detail.parent_pid = forker->pid;
	thread = adopt(child, is_process || !shared.recording);
	if (thread && is_process)
		inherit_walker(forker, thread->pid);
	if (!thread || !shared.recording)
		return;
	thread->is_located = true;
	send_life(thread, child, detail, is_process);
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	__u64 began_ns = begin_timing(child);
	struct thread_state *forker = target_thread(parent);

	/* While the threads are being found, the parent may not have been reached yet. */
	if (!forker && parent->tgid == child->tgid && is_asked_for(parent))
		forker = adopt(parent, true);
	if (!forker)
		return 0;
	follow_fork(forker, parent, child);
	end_timing(began_ns, 0);
	return 0;
}

static __always_inline void send_candidate(struct task_struct *task, const char *comm, __u32 flags)
{
	struct life_record record = { .head.kind = RECORD_CANDIDATE, .head.flags = flags };

	if (!shared.discovering || !shared.recording || task->pid != task->tgid ||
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
	__u64 began_ns = begin_timing(task);
	struct thread_state *thread = target_thread(task);
	struct life_record detail = { .head.kind = RECORD_EXEC };

	detail.inode = BPF_CORE_READ(task, mm, exe_file, f_inode, i_ino);
	if (!thread) {
		for (int i = 0; i < MAX_SHARED_PROGRAMS; i++) {
			if (shared.shared_inodes[i] == detail.inode)
				report_stranger();
		}
		send_candidate(task, task->comm, 0);
		return 0;
	}
	/* A thread that execs takes the leader's id. */
	detail.other = thread->tid;
	detail.head.flags = held_flag(task);
	thread->gone.address = 0;
	send_sums(thread);
	/* The collector takes it for a new thread if its id changes. */
	if (thread->tid != thread->pid)
		__builtin_memset(thread->sums, 0, sizeof(thread->sums));
	thread->tid = thread->pid;
	if (shared.recording)
		send_life(thread, task, detail, true);
	end_timing(began_ns, 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	__u64 began_ns = begin_timing(task);
	struct thread_state *thread = target_thread(task);
	struct life_record detail = { .head.kind = RECORD_EXIT };

	if (!thread)
		return 0;
	/* A sample or a switch after the record of its exit would look like another thread. */
	detail.pid = thread->pid;
	thread->pid = 0;
	send_sums(thread);
	if (BPF_CORE_READ(task, signal, live.counter) &&
	    !(BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT))
		detail.head.flags = RECORD_ALONE;
	if (shared.recording)
		send_life(thread, task, detail, false);
	bpf_task_storage_delete(&threads, task);
	end_timing(began_ns, 0);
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

/* Of the current thread, which is in mmap() or munmap(). */
static __always_inline void send_map(struct task_struct *task, const struct pt_regs *regs)
{
	__u64 began_ns = begin_timing(task);
	struct life_record detail = { .head.kind = RECORD_MAP };
	struct thread_state *thread = recorded_thread(task);

	if (!thread)
		return;
	if (is_mapping_code(regs)) {
		struct inode *inode = inode_of(task, mapped_descriptor(regs));

		detail.inode = BPF_CORE_READ(inode, i_ino);
	}
	detail.head.flags = stop_for_tracer(thread, task);
	send_life(thread, task, detail, true);
	end_timing(began_ns, 0);
}

/*
 * A probe in the dynamic loader would lock every process on the host, so libraries are seen to come
 * and go in the kernel. Mappings change under this lock. It is taken far less often than a system
 * call is made, so its tracepoints cost the rest of the host less than those of mmap() and munmap()
 * would.
 */
SEC("?tp_btf/mmap_lock_start_locking")
int on_mappings_locked(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	struct thread_state *thread;

	if (!is_unmapping(regs) && !may_move_code(regs))
		return 0;
	thread = target_thread(task);
	if (!thread)
		return 0;
	if (is_unmapping(regs))
		thread->code_pages = BPF_CORE_READ(task, mm, exec_vm);
	if (may_move_code(regs))
		foresee_move(thread, task, regs);
	return 0;
}

SEC("?tp_btf/mmap_lock_released")
int on_mappings_released(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	const struct thread_state *thread = is_unmapping(regs) ? recorded_thread(task) : NULL;

	if (is_mapping_code(regs) ||
	    (thread && thread->code_pages != (__u32)BPF_CORE_READ(task, mm, exec_vm)))
		send_map(task, regs);
	return 0;
}

static __always_inline void follow_mapping_call(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	struct thread_state *thread = may_move_code(regs) ? target_thread(task) : NULL;

	if (thread)
		follow_move(thread, task, regs);
	if (is_mapping_code(regs))
		send_map(task, regs);
}

/*
 * Before Linux 6.14 each of those tracepoints builds a cgroup's path, so these three stand in. Each
 * function is called from another file, so it is not inlined. perf_event_mmap() would do for the
 * first two, but cannot be hooked in 5.15.
 */
SEC("?fexit/vm_mmap_pgoff")
int on_mapped(void *context)
{
	follow_mapping_call();
	return 0;
}

SEC("?fentry/security_file_mprotect")
int on_protecting(void *context)
{
	follow_mapping_call();
	return 0;
}

SEC("?fentry/uprobe_munmap")
int BPF_PROG(on_unmapped, struct vm_area_struct *area)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	struct thread_state *thread =
		may_move_code(regs) && !is_making_code(regs) ? target_thread(task) : NULL;

	/* The source of an mremap() comes here too. */
	if (thread && BPF_CORE_READ(area, vm_start) < mapping_address(regs) + mapping_size(regs) &&
	    BPF_CORE_READ(area, vm_end) > mapping_address(regs)) {
		note_area_gone(thread, regs, area);
		follow_move(thread, task, regs);
	}
	if (is_unmapping(regs) && BPF_CORE_READ(area, vm_flags) & VM_EXEC)
		send_map(task, regs);
	return 0;
}
