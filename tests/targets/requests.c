/* Serves argv[1] requests. Each macro plants one regression, for a diff to find. */
#include <stdlib.h>
#include <time.h>

#define FUNCTION __attribute__((noipa))
#ifndef HEADERS
#define HEADERS 1
#endif
#ifndef RENDER_WORK
#define RENDER_WORK 1
#endif

static volatile unsigned long sink;

/* One chain of multiplications, whose pace depends little on what shares the core. */
static inline __attribute__((always_inline)) void work(long rounds)
{
	unsigned long state = sink;

	for (long i = 0; i < rounds; i++)
		state = state * state + 1;
	sink = state;
}

static FUNCTION void parse_header(void)
{
	work(100);
}

static FUNCTION void render(void)
{
	work(300000L * RENDER_WORK);
}

static FUNCTION void store(void)
{
#ifdef NAP
	nanosleep(&(struct timespec){ .tv_nsec = 500000 }, NULL);
#endif
	work(20000);
}

static FUNCTION void handle_request(void)
{
	for (int i = 0; i < HEADERS; i++)
		parse_header();
	render();
	store();
	sink++;
}

static FUNCTION void start_up(void)
{
	work(1000000);
}

int main(int argc, char **argv)
{
	long requests = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	start_up();
	for (long i = 0; i < requests; i++)
		handle_request();
	return 0;
}
