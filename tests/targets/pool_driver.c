/* Eight threads that run the Lua load for ever on at most two cores, each with a gauge. */
#include <pthread.h>
#include <sched.h>

#include "lua_load.h"
#include "meter.h"

#define THREADS 8
#define CORES 2

static volatile struct gauge *gauges;

FUNCTION void *work(void *number)
{
	volatile struct gauge *gauge = &gauges[(long)number];
	struct lua_heap heap = { .allocations = 0 };
	lua_State *lua = lua_newstate(allocate, &heap);

	lua_load_open(lua);
	for (gauge_start(gauge);; gauge_end_round(gauge))
		lua_load_round(lua, gauge->rounds);
}

int main(void)
{
	pthread_t thread;
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof(cores), &cores))
		return 1;
	for (int core = 0; CPU_COUNT(&cores) > CORES; core++)
		CPU_CLR(core, &cores);
	if (sched_setaffinity(0, sizeof(cores), &cores))
		return 1;
	gauges = meter_open();
	for (long number = 1; number < THREADS; number++) {
		if (pthread_create(&thread, NULL, work, (void *)number))
			return 1;
	}
	work(NULL);
}
