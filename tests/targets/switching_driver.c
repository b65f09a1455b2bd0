/*
 * Two threads on one core that hand a byte to and fro for ever, so that they switch all the time.
 * Each round, the first waits three times in await_echo() and once in await_receipt(). A third
 * thread sleeps throughout, and every stack has a signal frame or a large buffer in it.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "function.h"
#include "meter.h"

static int to_second[2], to_first[2];
static volatile long sink;

INLINE void exchange(void)
{
	char byte = 0;

	if (write(to_second[1], &byte, 1) != 1 || read(to_first[0], &byte, 1) != 1)
		exit(1);
}

FUNCTION void await_echo(void)
{
	exchange();
}

FUNCTION void await_receipt(void)
{
	volatile char untouched[20000];

	untouched[0] = 0;
	exchange();
	sink += untouched[0];
}

FUNCTION void *echo(void *unused)
{
	char byte;

	while (read(to_second[0], &byte, 1) == 1 && write(to_first[1], &byte, 1) == 1)
		continue;
	return unused;
}

FUNCTION void *hibernate(void *unused)
{
	pause();
	return unused;
}

FUNCTION void on_signal(int number)
{
	volatile struct gauge *gauge = meter_open();

	(void)number;
	for (gauge_start(gauge);; gauge_end_round(gauge)) {
		for (int i = 0; i < 3; i++)
			await_echo();
		await_receipt();
	}
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_signal };
	pthread_t thread;
	cpu_set_t core;

	CPU_ZERO(&core);
	CPU_SET(sched_getcpu(), &core);
	if (sched_setaffinity(0, sizeof(core), &core) || pipe(to_second) || pipe(to_first) ||
	    pthread_create(&thread, NULL, echo, NULL) ||
	    pthread_create(&thread, NULL, hibernate, NULL) || sigaction(SIGUSR1, &action, NULL))
		return 1;
	return raise(SIGUSR1) != 0;
}
