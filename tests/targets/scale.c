/*
 * scale live N: N threads that are all alive at once. scale short N: N threads, one after another.
 * scale deep N: a recursion N deep.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "function.h"

static pthread_barrier_t all_started;
static volatile long sink;

FUNCTION void leaf(void)
{
	sink++;
}

FUNCTION void *work(void *barrier)
{
	if (barrier)
		pthread_barrier_wait(barrier);
	leaf();
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FUNCTION void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	sink++;
}

FUNCTION int run_threads(long count, pthread_barrier_t *barrier)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	int failures = 0;

	for (long i = 0; i < count; i++) {
		failures += pthread_create(&threads[i], NULL, work, barrier) != 0;
		if (!barrier)
			pthread_join(threads[i], NULL);
	}
	for (long i = 0; barrier && i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return failures;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (count <= 0)
		return 2;
	if (!strcmp(argv[1], "deep")) {
		descend(count);
		return 0;
	}
	pthread_barrier_init(&all_started, NULL, count);
	return run_threads(count, strcmp(argv[1], "live") ? NULL : &all_started);
}
