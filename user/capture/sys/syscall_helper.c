#include "capture/sys/syscall_helper.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "capture/sys/pinning.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define HELPER_STACK_BYTES (16 * 1024)
#define MAX_KEPT_MS 200
#define LOOK_MS 5

struct job {
	struct system_call call;
	int result, note_fd, core;
	struct pinning pinning;
};

static uint64_t used_cpu_ns;
static bool was_killed;
static __thread int kept_core = ANY_CORE;

static void make_call(struct job *job)
{
	const uintptr_t *values = job->call.arguments;
	const struct call_note *note = job->call.note;
	long result;

	/* The call matters more than its note. */
	job->note_fd =
		note ? open(note->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR) : -1;
	if (note &&
	    (flock(job->note_fd, LOCK_EX) || write(job->note_fd, note->bytes, note->size) < 0))
		unlink(note->path);
	result = syscall(job->call.number, values[0], values[1], values[2], values[3], values[4]);
	job->result = result < 0 ? -errno : (int)result;
	if (note)
		unlink(note->path);
}

static int run_helper(void *argument)
{
	struct job *job = argument;

	setpgid(0, 0);
	prctl(PR_SET_NAME, HELPER_NAME);
	if (job->core == ANY_CORE)
		unpin(&job->pinning);
	else
		pin_to_core(job->core);
	make_call(job);
	return 0;
}

/* A real-time thread could keep it from that core for good, so it is kept there only for a time. */
static void await_helper(pid_t helper, const struct job *job, int *status, struct rusage *usage)
{
	int flags = __WALL | (job->core == ANY_CORE ? 0 : WNOHANG);

	for (int waited_ms = 0; !wait4(helper, status, flags, usage); waited_ms += LOOK_MS) {
		if (waited_ms >= MAX_KEPT_MS)
			unpin_other(helper, &job->pinning);
		usleep(LOOK_MS * 1000);
	}
}

/*
 * This thread only waits until the helper has ended, and so can lend it a stack and its errno. The
 * sleep of a vfork would count towards the load average.
 */
static bool run_in_helper(struct job *job)
{
	char stack[HELPER_STACK_BYTES] __attribute__((aligned(16)));
	struct rusage usage = { 0 };
	sigset_t all, blocked;
	int status = 0;
	pid_t helper;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &blocked);
	/* Or the helper may start on the target's core, while this thread leaves its own idle. */
	job->pinning = pin_to_core(sched_getcpu());
	job->core = job->pinning.is_pinned ? kept_core : ANY_CORE;
	/* With no exit signal, so that nothing takes it for a command. */
	helper = clone(run_helper, stack + sizeof(stack), CLONE_VM | CLONE_FILES | CLONE_FS, job);
	unpin(&job->pinning);
	if (helper > 0)
		await_helper(helper, job, &status, &usage);
	if (WIFSIGNALED(status))
		__atomic_store_n(&was_killed, true, __ATOMIC_RELAXED);
	__atomic_add_fetch(&used_cpu_ns, usage_cpu_ns(&usage), __ATOMIC_RELAXED);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	return helper > 0;
}

int helper_call_apart(struct system_call call)
{
	struct job job = { .call = call, .result = -EINTR, .note_fd = -1 };

	return run_in_helper(&job) ? job.result : -EAGAIN;
}

int helper_call(struct system_call call)
{
	struct job job = { .call = call, .result = -EINTR, .note_fd = -1 };

	if (!run_in_helper(&job))
		make_call(&job);
	closep(&job.note_fd);
	return job.result;
}

void helper_close(int fd)
{
	helper_call((struct system_call){ SYS_close, { fd }, NULL });
}

void helpers_keep_to_core(int core)
{
	kept_core = core;
}

bool helper_was_killed(void)
{
	return __atomic_load_n(&was_killed, __ATOMIC_RELAXED);
}

uint64_t helpers_cpu_ns(void)
{
	return __atomic_load_n(&used_cpu_ns, __ATOMIC_RELAXED);
}
