#include "budget/evidence.h"

#define LEAST_WAITS 10
#define MAX_PACE_CHANGE 2.5

static bool differs(const struct evidence *evidence, uint32_t slice, uint32_t regime)
{
	uint32_t other = slice == NO_ID ? NO_ID : evidence->slices.items[slice].regime;

	return other != NO_ID && other != regime;
}

static bool is_steady(const struct evidence *evidence, const struct slice *slice)
{
	return !differs(evidence, slice->previous, slice->regime) &&
	       !differs(evidence, slice->next, slice->regime);
}

/* Over the whole regime, so that a change of the machine's pace changes no count. */
static double own_ns_for_each_wait(const struct evidence *evidence, uint32_t regime)
{
	double own_ns = 0, waits = 0;

	ARRAY_FOREACH(slice, evidence->slices) {
		if (slice->regime == regime && slice->waits >= LEAST_WAITS) {
			own_ns += (double)slice->own_ns;
			waits += (double)slice->waits;
		}
	}
	return waits > 0 ? own_ns / waits : 0;
}

/*
 * A server that waits for each request runs at another pace in a window, beside a collector that is
 * awake. Its waits then measure its progress better than the clock does.
 */
static double running_time(const struct evidence *evidence, const struct observation *seen,
			   double wait_ns)
{
	double cost_ns = 0, by_clock_ns, by_waits_ns;

	if (seen->waits < LEAST_WAITS)
		return (double)seen->running_ns;
	for (size_t i = 0; i < seen->member_count; i++) {
		const struct member_hits *hits =
			&evidence->member_hits.items[seen->first_member + i];

		cost_ns +=
			seen->cost_factor * hits->hits * evidence->hit_cost_ns.items[hits->member];
	}
	by_clock_ns = (double)seen->running_ns - cost_ns;
	by_waits_ns = (double)seen->waits * wait_ns;
	if (by_waits_ns > MAX_PACE_CHANGE * by_clock_ns ||
	    by_clock_ns > MAX_PACE_CHANGE * by_waits_ns)
		return (double)seen->running_ns;
	return by_waits_ns + cost_ns;
}

static struct trial trial_of(const struct evidence *evidence, const struct observation *seen,
			     double wait_ns)
{
	const struct slice *slice = &evidence->slices.items[seen->slice];

	return (struct trial){
		.members = &evidence->member_hits.items[seen->first_member],
		.member_count = seen->member_count,
		.window = seen->window,
		.second_half = seen->second_half,
		.running_ns = running_time(evidence, seen, wait_ns),
		.cost_factor = seen->cost_factor,
		.anchor_hits = (double)seen->anchor_hits,
		.anchor_rate = (double)slice->anchor_hits / (double)MAX(slice->own_ns, 1),
	};
}

struct regime_trials evidence_trials(const struct evidence *evidence, uint32_t regime,
				     bool steady_only)
{
	double wait_ns = own_ns_for_each_wait(evidence, regime);
	struct regime_trials found = { 0 };
	size_t all = 0, steady = 0;

	ARRAY_FOREACH(seen, evidence->observations) {
		const struct slice *slice = &evidence->slices.items[seen->slice];

		all += slice->regime == regime;
		steady += slice->regime == regime && is_steady(evidence, slice);
	}
	ARRAY_FOREACH(seen, evidence->observations) {
		const struct slice *slice = &evidence->slices.items[seen->slice];

		if (slice->regime != regime ||
		    (steady_only && 2 * steady > all && !is_steady(evidence, slice)))
			continue;
		ARRAY_PUSH(found.trials, trial_of(evidence, seen, wait_ns));
		ARRAY_PUSH(found.observations, seen - evidence->observations.items);
	}
	found.input = (struct fit_input){ found.trials.items, found.trials.count,
					  evidence->hit_cost_ns.items, evidence->members.count };
	return found;
}

void regime_trials_done(struct regime_trials *trials)
{
	ARRAY_FREE(trials->trials);
	ARRAY_FREE(trials->observations);
}

void evidence_forget(struct evidence *evidence)
{
	ARRAY_FREE(evidence->slices);
	ARRAY_FREE(evidence->observations);
	ARRAY_FREE(evidence->member_hits);
	ARRAY_FREE(evidence->caller_hits);
}

void evidence_done(struct evidence *evidence)
{
	evidence_forget(evidence);
	ARRAY_FOREACH(member, evidence->members)
		ARRAY_FREE(member->changes_ns);
	ARRAY_FREE(evidence->members);
	ARRAY_FREE(evidence->hit_cost_ns);
}
