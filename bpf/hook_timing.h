/*
 * What a hook costs varies severalfold with what is left in the caches, so some are timed. For the
 * same reason each helper is dear, so the nanoseconds that a task has run stand in for chance, and
 * its id does before it has run.
 */
#pragma once

#include "common.h"

#define TIMED_ONE_IN 16
#define MAX_HOOK_NS 50000 /* a longer one has lost its core to a hypervisor */

static __always_inline __u64 begin_timing(const struct task_struct *task)
{
	return (hash_of(task->se.sum_exec_runtime + task->pid) >> 32) % TIMED_ONE_IN
		       ? 0
		       : bpf_ktime_get_ns();
}

/* A walk of interpreted frames, which may have taken @walk_ns of it, has a limit of its own. */
static __always_inline void end_timing(__u64 began_ns, __u64 walk_ns)
{
	__u64 time_ns = began_ns ? bpf_ktime_get_ns() - began_ns : 0;

	if (time_ns && time_ns < MAX_HOOK_NS + walk_ns && shared.recording)
		__sync_fetch_and_add(&shared.hooks_ns, TIMED_ONE_IN * time_ns);
}
