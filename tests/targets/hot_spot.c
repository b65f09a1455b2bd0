/* hot_spot MS: spends that much CPU time in the function that HOT names. With 0, it sleeps. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "function.h"

#ifndef HOT
#define HOT hot_function
#endif

static volatile long sink;

FUNCTION void HOT(void)
{
	for (int i = 0; i < 20000; i++)
		sink++;
}

FUNCTION void wait_for_ever(void)
{
	pause();
	sink++;
}

int main(int argc, char **argv)
{
	long ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	if (!ms)
		wait_for_ever();
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;) {
		for (int i = 0; i < 10; i++)
			HOT();
	}
	return 0;
}
