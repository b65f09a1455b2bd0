#include "capture/planners.h"

#include "binary/imports.h"

#include <sched.h>

#define MAX_THREADS 3
#define LOOKS 4
#define LOOK_GAP_US 1000

static bool is_queued(const struct planners *planners, const struct module *module)
{
	ARRAY_FOREACH(job, planners->jobs) {
		if (job->module == module)
			return true;
	}
	return false;
}

static void add_jobs(struct planners *planners, const struct targets *targets,
		     const struct process *process)
{
	ARRAY_FOREACH(item, process->modules) {
		struct module *module = *item;

		/* The jobs only read each other's names, once this has indexed them. */
		binary_defines(module->binary, "");
		/* A copy shares its binary with the original. */
		if (module->selected && !module->original && !module_file_change(module) &&
		    !is_queued(planners, module))
			ARRAY_PUSH(
				planners->jobs,
				(struct plan_job){ module, &process->modules,
						   targets_plan_options(targets, module, false) });
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct plan_job *a = left, *b = right;

	return COMPARE(b->module->function_count, a->module->function_count);
}

static void *work(void *argument)
{
	struct planners *planners = argument;

	for (size_t next; (next = planners->next++) < planners->jobs.count;) {
		const struct plan_job *job = &planners->jobs.items[next];

		module_plan(job->module, job->neighbours, job->options);
	}
	return NULL;
}

/* With the collector's priority, one more thread would keep a target off its core. */
static int spare_cores(void)
{
	cpu_set_t cores;
	int spare = 0;

	if (sched_getaffinity(0, sizeof(cores), &cores))
		return 0;
	/* At any one moment, some thread may be running only briefly. */
	for (int i = 0; i < LOOKS && spare <= 0; i++) {
		if (i)
			usleep(LOOK_GAP_US);
		spare = CPU_COUNT(&cores) - procfs_runnable_threads();
	}
	return spare;
}

void planners_start(struct planners *planners, const struct targets *targets)
{
	pthread_t thread;

	ARRAY_FOREACH(process, targets->processes.all) {
		if (!processes_leave_unprobed(&targets->processes, *process))
			add_jobs(planners, targets, *process);
	}
	ARRAY_SORT(planners->jobs, largest_first);
	for (int count = planners->jobs.count ? MIN(spare_cores(), MAX_THREADS) : 0; count > 0;
	     count--) {
		if (!pthread_create(&thread, NULL, work, planners))
			ARRAY_PUSH(planners->threads, thread);
	}
}

void planners_finish(struct planners *planners)
{
	work(planners);
	ARRAY_FOREACH(thread, planners->threads)
		pthread_join(*thread, NULL);
	ARRAY_FREE(planners->threads);
	ARRAY_FREE(planners->jobs);
}
