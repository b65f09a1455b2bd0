/*
 * A busy program that misleads estimates. Each round it spins, and then calls burst() 300,000
 * times.
 *
 * bursts_driver waits: it calls hasty() and leisurely() instead, which wait at the same stack
 * depth. bursts_driver leaderless: its main thread exits after 2 s, and only then do the bursts
 * begin.
 */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "function.h"
#include "meter.h"

static volatile long sink;
static long quiet_until_ns;

FUNCTION void burst(void)
{
	for (int i = 0; i < 50; i++)
		sink++;
}

FUNCTION void spin(long duration_ns)
{
	for (long end_ns = meter_now_ns() + duration_ns; meter_now_ns() < end_ns;)
		sink++;
}

FUNCTION void wait_for(long us)
{
	sink = usleep(us);
}

FUNCTION void hasty(void)
{
	wait_for(1);
	sink++;
}

FUNCTION void leisurely(void)
{
	wait_for(20000);
	sink++;
}

FUNCTION void *run(void *waits)
{
	volatile struct gauge *gauge = meter_open();

	for (gauge_start(gauge);; gauge_end_round(gauge)) {
		for (int i = 0; waits && i < 400; i++) {
			for (int j = 0; j < 100; j++)
				burst();
			hasty();
		}
		if (waits) {
			leisurely();
			continue;
		}
		spin(200000000);
		for (int i = 0; gauge->last_ns > quiet_until_ns && i < 300000; i++)
			burst();
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc == 1 || !strcmp(argv[1], "waits"))
		run(argv[1]);
	quiet_until_ns = meter_now_ns() + 2500000000;
	pthread_create(&thread, NULL, run, NULL);
	sleep(2);
	pthread_exit(NULL);
}
