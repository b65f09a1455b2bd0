#include "base/alloc.h"
#include "capture/sys/syscall_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define NOBODY 65534

static const struct system_call own_pid = { .number = SYS_getpid };

static void a_call_is_made_by_another_process_in_its_own_group(void **state)
{
	int helper = helper_call(own_pid);

	(void)state;
	assert_true(helper > 0 && helper != getpid());
	assert_int_not_equal(helper_call((struct system_call){ .number = SYS_getpgrp }), getpgrp());
	assert_int_equal(waitpid(-1, NULL, __WALL | WNOHANG), -1);
}

static void descriptors_and_errors_come_back(void **state)
{
	int fd = helper_call((struct system_call){ SYS_dup, { STDERR_FILENO }, NULL });

	(void)state;
	assert_true(fcntl(fd, F_GETFD) >= 0);
	helper_close(fd);
	assert_int_equal(helper_call((struct system_call){ SYS_dup, { fd }, NULL }), -EBADF);
}

static void at_a_limit_on_processes_the_caller_makes_it(void **state)
{
	pid_t child = fork();
	int status = -1;

	(void)state;
	if (child == 0) {
		/* The limit does not bind root. */
		if ((!getuid() && setuid(NOBODY)) || setrlimit(RLIMIT_NPROC, &(struct rlimit){ 0 }))
			_exit(2);
		_exit(helper_call(own_pid) != getpid() || helper_call_apart(own_pid) != -EAGAIN);
	}
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);
}

/* The helper is the only child, and waits until this thread has seen it on all the cores. */
static void *end_call_once_unpinned(void *pipe_end)
{
	CLEANUP(freep) char *path = xasprintf("/proc/self/task/%d/children", getpid());
	cpu_set_t own, allowed;
	char was_unpinned = false;

	sched_getaffinity(0, sizeof(own), &own);
	for (int i = 0; i < 300 && !was_unpinned; i++) {
		CLEANUP(fclosep) FILE *children = NULL;
		char pid[16] = "";

		usleep(100 * 1000);
		children = fopen(path, "r");
		was_unpinned = (char)(children && fgets(pid, sizeof(pid), children) &&
				      !sched_getaffinity((pid_t)strtol(pid, NULL, 10),
							 sizeof(allowed), &allowed) &&
				      CPU_EQUAL(&allowed, &own));
	}
	return write(*(int *)pipe_end, &was_unpinned, 1) == 1 ? NULL : pipe_end;
}

static void a_helper_is_kept_to_its_core_only_for_a_time(void **state)
{
	int core = sched_getcpu(), ends[2];
	cpu_set_t allowed = { 0 };
	char was_unpinned = false;
	pthread_t thread;

	(void)state;
	helpers_keep_to_core(core);
	helper_call((struct system_call){
		SYS_sched_getaffinity, { 0, sizeof(allowed), (uintptr_t)&allowed }, NULL });
	assert_true(CPU_ISSET(core, &allowed) && CPU_COUNT(&allowed) == 1);

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(pthread_create(&thread, NULL, end_call_once_unpinned, &ends[1]), 0);
	helper_call(
		(struct system_call){ SYS_read, { ends[0], (uintptr_t)&was_unpinned, 1 }, NULL });
	pthread_join(thread, NULL);
	helpers_keep_to_core(ANY_CORE);
	assert_true(was_unpinned);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_call_is_made_by_another_process_in_its_own_group),
		cmocka_unit_test(descriptors_and_errors_come_back),
		cmocka_unit_test(a_helper_is_kept_to_its_core_only_for_a_time),
		cmocka_unit_test(at_a_limit_on_processes_the_caller_makes_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
