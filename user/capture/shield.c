#include "capture/shield.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define HELPER_NAME "uprobe-helper"
#define HELPER_STACK_BYTES (16 * 1024)

struct job {
	struct system_call call;
	int result;
};

static int run_helper(void *argument)
{
	struct job *job = argument;
	const uintptr_t *values = job->call.arguments;
	long result;

	setpgid(0, 0);
	prctl(PR_SET_NAME, HELPER_NAME);
	result = syscall(job->call.number, values[0], values[1], values[2], values[3], values[4]);
	job->result = result < 0 ? -errno : (int)result;
	return 0;
}

/* Or the helper may start on the target's core, while this thread leaves its own idle. */
static bool stay_on_this_core(cpu_set_t *ret_allowed)
{
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	return !sched_getaffinity(0, sizeof(*ret_allowed), ret_allowed) &&
	       !sched_setaffinity(0, sizeof(here), &here);
}

/* This thread sleeps until the helper has ended, and so can lend it a stack and its errno. */
static bool delegate(struct job *job)
{
	char stack[HELPER_STACK_BYTES] __attribute__((aligned(16)));
	sigset_t all, blocked;
	cpu_set_t allowed;
	bool is_pinned = stay_on_this_core(&allowed);
	pid_t helper;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &blocked);
	/* With no exit signal, so that nothing takes it for a command. */
	helper = clone(run_helper, stack + sizeof(stack),
		       CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS, job);
	if (is_pinned)
		sched_setaffinity(0, sizeof(allowed), &allowed);
	if (helper > 0)
		waitpid(helper, NULL, __WALL);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	return helper > 0;
}

int shield_call(struct system_call call)
{
	struct job job = { call, -EINTR };

	return delegate(&job) ? job.result : -EAGAIN;
}

void shield_close(int fd)
{
	/* At a limit on processes, the probes still have to go. */
	if (!delegate(&(struct job){ .call = { SYS_close, { fd } } }))
		close(fd);
}
