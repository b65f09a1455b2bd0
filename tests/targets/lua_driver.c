/*
 * lua_driver ROUNDS: runs a script with tables, strings, sorting, closures and caught errors, and
 * prints a checksum. With ROUNDS 0 it goes on for ever, and shows its progress in a meter.
 *
 * Lua seeds its hashes from the time and from addresses. Built with -no-pie, this program fixes
 * them all, so that every run makes the same calls.
 */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "function.h"
#include "meter.h"

static const char script[] =
	"local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
	"return function(round)\n"
	"  local words, index = {}, {}\n"
	"  for i = 1, 12 do words[i] = string.format('w%d', (i * 7919 + round) % 101) end\n"
	"  table.sort(words, function(a, b) return a > b end)\n"
	"  for i, word in ipairs(words) do index[word:upper()] = i end\n"
	"  local text = table.concat(words, ' '):gsub('%d+', function(d) return #d end)\n"
	"  local ok = pcall(error, 'caught')\n"
	"  return fib(6) + #text + math.floor(index[words[1]:upper()] / 2) + (ok and 1 or 0)\n"
	"end";

static char stack[1 << 20] __attribute__((aligned(4096)));
static char first_block[4096] __attribute__((aligned(16)));
static long rounds;

time_t time(time_t *timer)
{
	if (timer)
		*timer = 0;
	return 0;
}

/* The first block is the state, whose address is part of the seed. */
FUNCTION void *allocate(void *used, void *block, size_t old_size, size_t size)
{
	(void)old_size;
	if (!(*(long *)used)++)
		return size <= sizeof(first_block) ? first_block : NULL;
	if (size)
		return realloc(block, size);
	if (block != first_block)
		free(block);
	return NULL;
}

FUNCTION void *interpret(void *unused)
{
	volatile long *progress = meter_open();
	long allocations = 0, sum = 0;
	lua_State *lua = lua_newstate(allocate, &allocations);

	luaL_openlibs(lua);
	if (luaL_dostring(lua, script))
		exit(1);
	for (long round = 0; !rounds || round < rounds; round++) {
		lua_pushvalue(lua, -1);
		lua_pushinteger(lua, round);
		lua_call(lua, 1, 1);
		sum += lua_tointeger(lua, -1);
		lua_pop(lua, 1);
		*progress = round + 1;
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
