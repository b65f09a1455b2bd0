#include "capture/target/scope.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cmocka.h>

static const struct process_description *describe(struct process *process, struct catalog *catalog)
{
	scope_describe_process(process, false, catalog);
	return programs_get(&catalog->programs, catalog_program_of(catalog, process->pid));
}

static pid_t start_stopped_child(const char *name)
{
	pid_t child = fork();

	assert_true(child >= 0);
	if (!child) {
		prctl(PR_SET_NAME, name);
		raise(SIGSTOP);
		_exit(0);
	}
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	return child;
}

/* The collector may look at it again before it has read the record of its exit. */
static void a_process_that_has_ended_keeps_its_program(void **state)
{
	struct catalog *catalog = catalog_new();
	struct registry registry = { 0 };
	pid_t child = start_stopped_child("brief");
	struct process *process = process_find((uint32_t)child, &registry);
	const struct process_description running = *describe(process, catalog);

	kill(child, SIGKILL);
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_string_equal(running.program, "brief");
	assert_memory_equal(describe(process, catalog), &running, sizeof(running));
	process_free(process);
	catalog_free(catalog);
}

static void a_process_that_renames_itself_has_its_new_name(void **state)
{
	struct catalog *catalog = catalog_new();
	struct registry registry = { 0 };
	pid_t child = start_stopped_child("worker");
	struct process *process = process_find((uint32_t)child, &registry);
	const char *comm;

	snprintf(process->comm, sizeof(process->comm), "parent");
	comm = describe(process, catalog)->comm;
	kill(child, SIGKILL);
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_string_equal(comm, "worker");
	process_free(process);
	catalog_free(catalog);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_process_that_has_ended_keeps_its_program),
		cmocka_unit_test(a_process_that_renames_itself_has_its_new_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
