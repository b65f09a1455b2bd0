#include "capture/uprobe/closers.h"

#include "base/alloc.h"
#include "base/thread.h"
#include "capture/sys/priority.h"
#include "capture/sys/syscall_helper.h"

#include <string.h>

/* Each has a helper process while it works. Only an urgent job can bring another. */
#define USUAL_THREADS 12

struct closer_job {
	void (*run)(void *argument);
	void *argument;
	bool is_urgent, shares_core;
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t has_job, has_finished;
	ARRAY(struct closer_job) waiting;
	size_t pending, threads;
	size_t sharing;	 /* of the pending jobs */
	int shared_core; /* that on which the first of those was submitted */
} pool = { .lock = PTHREAD_MUTEX_INITIALIZER,
	   .has_job = PTHREAD_COND_INITIALIZER,
	   .has_finished = PTHREAD_COND_INITIALIZER };

/* The count of the waiting jobs, if none is. */
static size_t first_urgent(void)
{
	size_t index = 0;

	while (index < pool.waiting.count && !pool.waiting.items[index].is_urgent)
		index++;
	return index;
}

/* Call with the lock, which it gives up meanwhile. */
static void run_next(void)
{
	size_t index = first_urgent() < pool.waiting.count ? first_urgent() : 0;
	struct closer_job job = pool.waiting.items[index];

	memmove(&pool.waiting.items[index], &pool.waiting.items[index + 1],
		(--pool.waiting.count - index) * sizeof(job));
	helpers_keep_to_core(job.shares_core ? pool.shared_core : ANY_CORE);
	pthread_mutex_unlock(&pool.lock);
	priority_hurry(job.is_urgent);
	job.run(job.argument);
	helpers_keep_to_core(ANY_CORE);
	pthread_mutex_lock(&pool.lock);
	pool.sharing -= job.shares_core;
	pool.pending--;
	pthread_cond_broadcast(&pool.has_finished);
}

static void *work(void *unused)
{
	/* Its starter may have been in a hurry. */
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	pthread_mutex_lock(&pool.lock);
	while (pool.threads <= USUAL_THREADS || first_urgent() < pool.waiting.count) {
		priority_hurry(true);
		while (!pool.waiting.count)
			pthread_cond_wait(&pool.has_job, &pool.lock);
		run_next();
	}
	pool.threads--;
	pthread_mutex_unlock(&pool.lock);
	return unused;
}

void closers_submit(void (*run)(void *argument), void *argument, unsigned flags)
{
	struct closer_job job = { run, argument, flags & CLOSER_URGENT,
				  flags & CLOSER_SHARES_CORE };
	pthread_t thread;

	pthread_mutex_lock(&pool.lock);
	ARRAY_PUSH(pool.waiting, job);
	if (job.shares_core && !pool.sharing++)
		pool.shared_core = sched_getcpu();
	pool.pending++;
	if (pool.threads < pool.pending && (job.is_urgent || pool.threads < USUAL_THREADS) &&
	    start_small_thread(&thread, work, NULL))
		pool.threads += !pthread_detach(thread);
	pthread_cond_signal(&pool.has_job);
	/* At a limit on processes. */
	if (!pool.threads) {
		run_next();
		priority_hurry(false);
	}
	pthread_mutex_unlock(&pool.lock);
}

size_t closers_pending(void)
{
	size_t pending;

	pthread_mutex_lock(&pool.lock);
	pending = pool.pending;
	pthread_mutex_unlock(&pool.lock);
	return pending;
}

void closers_wait(size_t count)
{
	pthread_mutex_lock(&pool.lock);
	while (pool.pending > count)
		pthread_cond_wait(&pool.has_finished, &pool.lock);
	pthread_mutex_unlock(&pool.lock);
}
