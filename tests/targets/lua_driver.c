/*
 * lua_driver ROUNDS: runs the Lua load and prints a checksum. With 0, it goes on for ever.
 *
 * Lua seeds its hashes from the time and from addresses. Built with -no-pie, this program fixes
 * them all, so that every run makes the same calls.
 */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "lua_load.h"
#include "meter.h"

static char stack[1 << 20] __attribute__((aligned(4096)));
static struct lua_heap heap;
static long rounds;

time_t time(time_t *timer)
{
	if (timer)
		*timer = 0;
	return 0;
}

FUNCTION void *interpret(void *unused)
{
	volatile struct gauge *gauge = meter_open();
	long sum = 0;
	lua_State *lua = lua_newstate(allocate, &heap);

	lua_load_open(lua);
	gauge_start(gauge);
	for (long round = 0; !rounds || round < rounds; round++) {
		sum += lua_load_round(lua, round);
		gauge_end_round(gauge);
	}
	lua_close(lua);
	printf("%ld\n", sum);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, sizeof(stack));
	return pthread_create(&thread, &attributes, interpret, NULL) || pthread_join(thread, NULL);
}
