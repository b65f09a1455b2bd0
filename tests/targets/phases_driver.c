/*
 * Two threads that change between the SQLite and the Lua load every few seconds, for ever, each at
 * its own pace. The meter has two gauges for each, in that order.
 */
#include <pthread.h>

#include "lua_load.h"
#include "meter.h"
#include "sqlite_load.h"

static volatile struct gauge *gauges;

FUNCTION void *change_loads(void *number)
{
	volatile struct gauge *own = gauges + 2 * (long)number;
	const long phase_ns = number ? 3700000000 : 2300000000;
	struct lua_heap heap = { .allocations = 0 };
	lua_State *lua = lua_newstate(allocate, &heap);
	struct sqlite_load sqlite;

	sqlite_load_open(&sqlite);
	lua_load_open(lua);
	/* By the clock, so that two copies of the program keep in step. */
	for (;;) {
		long phase = meter_now_ns() / phase_ns;
		volatile struct gauge *gauge = &own[phase % 2];
		long end_ns = (phase + 1) * phase_ns;

		for (gauge_start(gauge); gauge->last_ns < end_ns; gauge_end_round(gauge)) {
			if (phase % 2)
				lua_load_round(lua, gauge->rounds);
			else
				sqlite_load_round(&sqlite, gauge->rounds);
		}
	}
}

int main(void)
{
	pthread_t thread;

	gauges = meter_open();
	if (pthread_create(&thread, NULL, change_loads, (void *)1))
		return 1;
	change_loads(NULL);
}
