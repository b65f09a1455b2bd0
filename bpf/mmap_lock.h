/*
 * The kernel takes a process's mmap lock anew for each breakpoint that it writes. A thread that
 * traps meanwhile waits for the lock, is given it, and may then wait a time slice for a core. From
 * Linux 6.13 the other threads' traps need no lock, so they would keep the cores, and hit hot
 * probes for all that time. They must queue behind the writer instead.
 */
#pragma once

#include "common.h"

#define RWSEM_FLAG_WAITERS 2

/* PREEMPT_RT has another kind of lock. */
static __always_inline bool mmap_lock_has_waiters(const struct task_struct *task)
{
	return bpf_core_field_exists(struct rw_semaphore, count) &&
	       task->mm->mmap_lock.count.counter & RWSEM_FLAG_WAITERS;
}

/* Only for a program that may sleep. The copy is made because it takes the lock. */
static __always_inline void queue_for_mmap_lock(const struct pt_regs *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	char byte;

	if (mmap_lock_has_waiters(task))
		bpf_copy_from_user_task(&byte, sizeof(byte), (const void *)regs->ip, task, 0);
}
