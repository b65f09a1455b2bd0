/*
 * Does what each line of its input says, then answers "ok":
 *   work N      calls work(), which calls step() N times, each of which calls leaf() twice
 *   threads N   starts two threads that each do that
 *   rest MS     sleeps in one function, then spins in another
 *   spin MS     only spins
 *   collect N   calls allocate() N times; every tenth one collects
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "function.h"

static _Thread_local volatile long sink;

FUNCTION void leaf(void)
{
	sink++;
}

FUNCTION void step(void)
{
	leaf();
	leaf();
	sink++;
}

FUNCTION void work(long steps)
{
	for (long i = 0; i < steps; i++)
		step();
}

FUNCTION void *worker(void *steps)
{
	pthread_setname_np(pthread_self(), "busy worker");
	work(*(long *)steps);
	return NULL;
}

FUNCTION void run_threads(long steps)
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, worker, &steps);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

/* This compiles to a jump into libc, so the function has no return of its own. */
FUNCTION void doze(long ms)
{
	usleep(ms * 1000);
}

/* By its own CPU clock, so that the time is right on a busy machine too. */
FUNCTION void spin(long ms)
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;) {
		for (int i = 0; i < 500000; i++)
			sink++;
	}
}

FUNCTION void collect(void)
{
	spin(1);
	sink++;
}

FUNCTION void allocate(long serial)
{
	if (serial % 10 == 0)
		collect();
	sink++;
}

FUNCTION void obey(const char *line)
{
	long amount = strtol(line + strcspn(line, " "), NULL, 10);

	if (!strncmp(line, "work ", 5)) {
		work(amount);
	} else if (!strncmp(line, "threads ", 8)) {
		run_threads(amount);
	} else if (!strncmp(line, "rest ", 5)) {
		doze(amount);
		spin(amount);
	} else if (!strncmp(line, "spin ", 5)) {
		spin(amount);
	} else if (!strncmp(line, "collect ", 8)) {
		for (long i = 0; i < amount; i++)
			allocate(i);
	}
	puts("ok");
	fflush(stdout);
	sink++;
}

FUNCTION void serve(void)
{
	char line[64];

	while (fgets(line, sizeof(line), stdin))
		obey(line);
}

int main(int argc, char **argv)
{
	serve();
	return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
