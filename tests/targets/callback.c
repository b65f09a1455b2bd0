/*
 * Functions that end in a jump: a callback of qsort into libc, a wrapper to another function, and
 * one through a pointer. With an argument, a second thread first runs the program again.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "function.h"

static volatile int sink;

FUNCTION int compare_slowly(const void *left, const void *right)
{
	(void)left;
	(void)right;
	return usleep(1000);
}

FUNCTION void wait_a_while(void)
{
	sink = usleep(20000);
}

FUNCTION void wrapper(void)
{
	wait_a_while();
}

FUNCTION void target(void)
{
	sink++;
}

FUNCTION void forward(void (*next)(void))
{
	next();
}

static void (*volatile forwarder)(void (*next)(void)) = forward;

FUNCTION void *run_again(void *program)
{
	execl(program, program, "again", "slowly", NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	int numbers[] = { 3, 1, 2 };
	pthread_t thread;

	if (argc == 2)
		return pthread_create(&thread, NULL, run_again, argv[0]) || pause();
	if (argc == 3)
		usleep(500000);
	qsort(numbers, 3, sizeof(*numbers), compare_slowly);
	wrapper();
	forwarder(target);
	return 0;
}
