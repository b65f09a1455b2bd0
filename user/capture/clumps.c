#include "capture/clumps.h"

#include "base/clock.h"

#include <math.h>

#define LONGEST_BURST_NS (3 * NS_PER_MS)

static void sum_burst(struct clump *clump, const struct clump *all)
{
	clump->samples += clump->in_burst;
	clump->squares += clump->in_burst * clump->in_burst;
	clump->products += clump->in_burst * all->in_burst;
	clump->in_burst = 0;
}

static void end_burst(struct clumps *clumps)
{
	ARRAY_FOREACH(function, clumps->in_burst)
		sum_burst(&clumps->by_function.items[*function], &clumps->all);
	clumps->in_burst.count = 0;
	sum_burst(&clumps->all, &clumps->all);
}

void clumps_add_sample(struct clumps *clumps, uint64_t time_ns)
{
	if (time_ns > clumps->burst_ns + LONGEST_BURST_NS) {
		end_burst(clumps);
		clumps->burst_ns = time_ns;
	}
	clumps->all.last_sample++;
	clumps->all.in_burst++;
}

void clumps_add_function(struct clumps *clumps, uint32_t function)
{
	struct clump *clump;

	while (clumps->by_function.count <= function)
		ARRAY_PUSH(clumps->by_function, (struct clump){ 0 });
	clump = &clumps->by_function.items[function];
	if (clump->last_sample == clumps->all.last_sample)
		return;
	clump->last_sample = clumps->all.last_sample;
	if (clump->in_burst++ == 0)
		ARRAY_PUSH(clumps->in_burst, function);
}

void clumps_report(struct clumps *clumps, struct catalog *catalog)
{
	end_burst(clumps);
	for (uint32_t i = 0; i < clumps->by_function.count; i++) {
		const struct clump *clump = &clumps->by_function.items[i];
		double share = clump->samples / clumps->all.samples;
		double scatter = clump->squares - 2 * share * clump->products +
				 share * share * clumps->all.squares;

		/* Independent samples would scatter by as much as their number. */
		if (clump->samples > 0)
			catalog_set_clumping(catalog, i,
					     (uint32_t)lround(fmax(scatter, 0) / clump->samples));
	}
}

void clumps_done(struct clumps *clumps)
{
	ARRAY_FREE(clumps->by_function);
	ARRAY_FREE(clumps->in_burst);
}
