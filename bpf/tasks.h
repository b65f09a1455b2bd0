/* Facts about a task that take a walk through the kernel's structures. */
#pragma once

#include "common.h"

static __always_inline __u32 id_for_collector(struct task_struct *task)
{
	struct pid *pid = task->thread_pid;
	__u64 level = shared.pid_level;
	/* Linux 6.1 allows no variable offset from a pointer whose type it knows. */
	const char *numbers =
		(const char *)BPF_CORE_READ(task, thread_pid) + bpf_core_field_offset(pid->numbers);
	__u32 id = 0;

	if (pid->level >= level)
		bpf_probe_read_kernel(&id, sizeof(id),
				      numbers + level * bpf_core_type_size(struct upid));
	return id;
}

static __always_inline struct inode *inode_of(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (descriptor < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
	return BPF_CORE_READ(file, f_inode);
}
