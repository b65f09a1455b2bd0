/*
 * A busy program with known counts. Each round is one call of outer(), 20 of middle() and 400 of
 * inner(). Every 1,000 rounds it calls rare(), and every 20,000 it naps in doze().
 *
 * nested_driver turning: it spends its first 2.5 seconds in one function that calls nothing.
 * nested_driver deep: it keeps more on its stack than a sample copies.
 */
#include <alloca.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "function.h"
#include "meter.h"

#define FAN_OUT 20

static volatile long sink;

FUNCTION void inner(void)
{
	for (int i = 0; i < 30; i++)
		sink++;
}

/* With its address taken, a window probes its entry and not its call. Tests look for that. */
void (*const hottest)(void) = inner;

FUNCTION void middle(void)
{
	for (int i = 0; i < FAN_OUT; i++)
		inner();
}

FUNCTION void outer(void)
{
	for (int i = 0; i < FAN_OUT; i++)
		middle();
}

FUNCTION void rare(void)
{
	sink++;
}

FUNCTION void doze(void)
{
	usleep(1000);
	sink++;
}

FUNCTION void run(bool turning)
{
	volatile struct gauge *gauge = meter_open();
	long turn_ns = meter_now_ns() + 2500000000;

	for (gauge_start(gauge); turning && gauge->last_ns < turn_ns;)
		gauge_end_round(gauge);
	for (long round = 1;; round++) {
		outer();
		if (round % 1000 == 0)
			rare();
		if (round % 20000 == 0)
			doze();
		gauge_end_round(gauge);
	}
}

int main(int argc, char **argv)
{
	const char *manner = argc > 1 ? argv[1] : "";
	volatile char *ballast = alloca(strcmp(manner, "deep") ? 1 : 1 << 20);

	*ballast = 0;
	run(!strcmp(manner, "turning"));
	return *ballast;
}
