/*
 * bursts: when sampling clocks should run for only one part in `spread` of the time.
 *
 * A clock that is enabled costs each of its thread's context switches two timer updates. Starting
 * and stopping it costs more than one of those, so bursts pay only where switches are many.
 */
#pragma once

#include <stdint.h>

#define MAX_SPREAD 128

/* All in cores. */
struct burst_costs {
	double switching; /* of clocks that always run */
	double toggling;  /* of bursts that follow each other with no pause */
	double allowed;
};

/* A power of two. It stays at @present until the costs have changed a good deal. */
uint32_t bursts_spread(uint32_t present, struct burst_costs costs);
