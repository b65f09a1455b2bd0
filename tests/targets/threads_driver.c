/* A thread for each request, which does little but wait once for its reply. Each is a round. */
#include <pthread.h>
#include <unistd.h>

#include "function.h"
#include "meter.h"

#define STEPS 20000

static int requests[2], replies[2];

FUNCTION void *serve(void *unused)
{
	char byte = 0;

	for (volatile int step = 0; step < STEPS; step++)
		byte++;
	if (write(requests[1], &byte, 1) != 1 || read(replies[0], &byte, 1) != 1)
		exit(1);
	return unused;
}

int main(void)
{
	volatile struct gauge *gauge = meter_open();
	pthread_t thread;
	char byte;

	if (pipe(requests) || pipe(replies))
		return 1;
	for (gauge_start(gauge);; gauge_end_round(gauge)) {
		if (pthread_create(&thread, NULL, serve, NULL) ||
		    read(requests[0], &byte, 1) != 1 || write(replies[1], &byte, 1) != 1)
			return 1;
		pthread_join(thread, NULL);
	}
}
