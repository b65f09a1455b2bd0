#include "budget/bursts.h"

/* Bursts make samples clump, so a steady clock may cost this many times as much. */
#define STEADY_EXCESS 2
#define SLACK 4

uint32_t bursts_spread(uint32_t present, struct burst_costs costs)
{
	double wanted = (costs.switching + costs.toggling) / costs.allowed;
	uint32_t spread = present;

	if (costs.switching <= (present == 1 ? STEADY_EXCESS : 1) * costs.allowed)
		return 1;
	while (spread < wanted && spread < MAX_SPREAD)
		spread *= 2;
	while (spread > SLACK * wanted)
		spread /= 2;
	return spread;
}
