/* A load for Lua: each round uses tables, strings, sorting, closures and a caught error. */
#pragma once

#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

#include "function.h"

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

/* The first block is the state, whose address is part of Lua's seed. */
struct lua_heap {
	char first_block[4096] __attribute__((aligned(16)));
	long allocations;
};

FUNCTION void *allocate(void *context, void *block, size_t old_size, size_t size)
{
	struct lua_heap *heap = context;

	(void)old_size;
	if (!heap->allocations++)
		return size <= sizeof(heap->first_block) ? heap->first_block : NULL;
	if (size)
		return realloc(block, size);
	if (block != heap->first_block)
		free(block);
	return NULL;
}

FUNCTION void lua_load_open(lua_State *lua)
{
	luaL_openlibs(lua);
	if (luaL_dostring(lua, script))
		exit(1);
}

FUNCTION long lua_load_round(lua_State *lua, long round)
{
	long result;

	lua_pushvalue(lua, -1);
	lua_pushinteger(lua, round);
	lua_call(lua, 1, 1);
	result = lua_tointeger(lua, -1);
	lua_pop(lua, 1);
	return result;
}
