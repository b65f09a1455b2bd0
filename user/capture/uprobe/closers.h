/*
 * closers: a small pool of threads that close links.
 *
 * The kernel removes a link's breakpoints at once, but then keeps the caller waiting for a tenth of
 * a second, in a state that counts towards the load average. Those waits overlap.
 */
#pragma once

#include "base/macros.h"

enum closer_flags {
	/* It waits for no other job, and runs at real-time priority. */
	CLOSER_URGENT = 1,
	/* The helpers of all such jobs use one core: see helpers_keep_to_core(). */
	CLOSER_SHARES_CORE = 2,
};

void closers_submit(void (*run)(void *argument), void *argument, unsigned flags);

/* How many jobs are waiting or under way. */
size_t closers_pending(void);
/* Waits until that is @count or less. */
void closers_wait(size_t count);
