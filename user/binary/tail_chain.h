/* tail_chain: the functions that a call passed through by jumps, which leave no frame behind. */
#pragma once

#include "base/macros.h"

#define MAX_TAIL_CHAIN 6

struct tail_chain {
	uint32_t functions[MAX_TAIL_CHAIN]; /* from the one that was called */
	uint8_t count;
	bool certain; /* the code allows no other way */
};

struct surveys;
struct call;

/* How @call led to @function, or with NO_ID to the function of another file called @symbol. */
struct tail_chain tail_chain_find(const struct surveys *surveys, const struct call *call,
				  uint32_t function, const char *symbol);
