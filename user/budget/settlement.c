#include "budget/settlement.h"

#include "base/scatter.h"

#include <math.h>

/* A regime with fewer trials is most often the mixture at a change of phase. */
#define LEAST_TRIALS 6
#define BORROWED_RATE_ERROR 1.0
/* The hits of a window come in runs, so they tell less about callers than their number says. */
#define HITS_WORTH_OF_A_WINDOW 8
#define NEGLIGIBLE_TIME_SHARE 0.1

/* What one thread did in one regime. */
struct stint {
	uint32_t tid, program, regime;
	double borrowed_ns; /* of own_ns, what belongs to a regime that could not be fitted */
	double own_ns;
	u32_array slices;
};

struct settling {
	const struct evidence *evidence;
	struct estimate_sink sink;
	struct fitted_regime *regimes;
	ARRAY(struct stint) stints;
	struct idmap stint_ids;
	double own_ns;
};

static int compare_callers(const void *left, const void *right)
{
	const struct caller_hits *a = left, *b = right;

	return COMPARE(a->member, b->member) ?: COMPARE(a->caller, b->caller);
}

static void sum_callers(const struct evidence *evidence, const struct regime_trials *trials,
			struct fitted_regime *regime)
{
	__typeof__(regime->callers) callers = { 0 };
	size_t kept = 0;

	ARRAY_FOREACH(index, trials->observations) {
		const struct observation *seen = &evidence->observations.items[*index];

		for (size_t i = 0; i < seen->caller_count; i++)
			ARRAY_PUSH(callers, evidence->caller_hits.items[seen->first_caller + i]);
	}
	ARRAY_SORT(callers, compare_callers);
	ARRAY_FOREACH(caller, callers) {
		if (kept && !compare_callers(&callers.items[kept - 1], caller))
			callers.items[kept - 1].hits += caller->hits;
		else
			callers.items[kept++] = *caller;
	}
	callers.count = kept;
	regime->callers = callers;
}

void fitted_regime_done(struct fitted_regime *regime)
{
	free(regime->rates);
	ARRAY_FREE(regime->callers);
	*regime = (struct fitted_regime){ 0 };
}

static void keep_fit(struct fitted_regime *regime, size_t member_count)
{
	if (!regime->rates)
		return;
	regime->rates = xreallocarray(regime->rates, member_count, sizeof(*regime->rates));
	while (regime->member_count < member_count)
		regime->rates[regime->member_count++] = (struct rate){ 0 };
	/* Its claim weakens, so that a regime which has become rare is fitted again. */
	regime->trial_count /= 2;
	regime->own_ns = 0;
}

/* Such as the mixture at a change of phase: its neighbours in time say more than its own fit. */
static bool is_brief_and_loose(const struct evidence *evidence, const struct fitted_regime *regime,
			       uint32_t id)
{
	double own_ns = 0, all_ns = 0;
	size_t hit = 0, unbounded = 0;

	ARRAY_FOREACH(slice, evidence->slices) {
		all_ns += (double)slice->own_ns;
		own_ns += slice->regime == id ? (double)slice->own_ns : 0;
	}
	for (size_t i = 0; i < regime->member_count; i++) {
		hit += regime->rates[i].hits > 0;
		unbounded += regime->rates[i].unbounded;
	}
	return own_ns <= NEGLIGIBLE_TIME_SHARE * all_ns && 4 * unbounded > hit;
}

static void fit_regime(struct settling *settling, uint32_t id)
{
	CLEANUP(regime_trials_done)
	struct regime_trials trials = evidence_trials(settling->evidence, id, true);
	struct fitted_regime *regime = &settling->regimes[id];

	if (trials.trials.count < MAX(LEAST_TRIALS, regime->trial_count / 4)) {
		keep_fit(regime, trials.input.member_count);
		return;
	}
	fitted_regime_done(regime);
	regime->member_count = trials.input.member_count;
	regime->trial_count = trials.trials.count;
	regime->rates = xcalloc(trials.input.member_count, sizeof(*regime->rates));
	rates_fit(&trials.input, regime->rates);
	if (is_brief_and_loose(settling->evidence, regime, id)) {
		free(TAKE(regime->rates));
		regime->trial_count = 0;
	} else {
		sum_callers(settling->evidence, &trials, regime);
	}
}

static bool is_fitted(const struct settling *settling, uint32_t regime)
{
	return regime != NO_ID && settling->regimes[regime].rates;
}

/* The slice's own regime, or that of the nearest in its thread that was fitted, or NO_ID. */
static uint32_t regime_for(const struct settling *settling, const struct slice *slice)
{
	const struct slice *slices = settling->evidence->slices.items;
	uint32_t before = slice - slices, after = before;

	while (before != NO_ID || after != NO_ID) {
		if (before != NO_ID && is_fitted(settling, slices[before].regime))
			return slices[before].regime;
		if (after != NO_ID && is_fitted(settling, slices[after].regime))
			return slices[after].regime;
		before = before == NO_ID ? NO_ID : slices[before].previous;
		after = after == NO_ID ? NO_ID : slices[after].next;
	}
	return NO_ID;
}

static void add_slice(struct settling *settling, const struct slice *slice)
{
	uint32_t regime = regime_for(settling, slice);
	uint32_t id = idmap_get(&settling->stint_ids, idmap_pair(slice->tid, regime));
	struct stint *stint;

	if (id == NO_ID) {
		id = settling->stints.count;
		idmap_set(&settling->stint_ids, idmap_pair(slice->tid, regime), id);
		ARRAY_PUSH(settling->stints, (struct stint){ .tid = slice->tid, .regime = regime });
	}
	stint = &settling->stints.items[id];
	stint->program = slice->own_ns ? slice->program : stint->program;
	ARRAY_PUSH(stint->slices, slice - settling->evidence->slices.items);
	stint->own_ns += (double)slice->own_ns;
	if (regime != slice->regime)
		stint->borrowed_ns += (double)slice->own_ns;
	if (regime != NO_ID)
		settling->regimes[regime].own_ns += (double)slice->own_ns;
	settling->own_ns += (double)slice->own_ns;
}

static double estimated_share(const struct member *member, const struct slice *slice)
{
	const u64_array *changes = &member->changes_ns;
	uint64_t within_ns = 0;

	for (size_t i = 0; i < changes->count; i += 2) {
		uint64_t from = MAX(changes->items[i], slice->start_ns);
		uint64_t to = i + 1 < changes->count ? MIN(changes->items[i + 1], slice->end_ns)
						     : slice->end_ns;

		within_ns += to > from ? to - from : 0;
	}
	return (double)within_ns / (double)MAX(slice->end_ns - slice->start_ns, 1);
}

static double estimated_time_ns(const struct settling *settling, const struct stint *stint,
				const struct member *member)
{
	double time_ns = 0;

	ARRAY_FOREACH(index, stint->slices) {
		const struct slice *slice = &settling->evidence->slices.items[*index];

		time_ns += (double)slice->own_ns * estimated_share(member, slice);
	}
	return time_ns;
}

/* Over all the time that it was measured in, as the size of what may be missing elsewhere. */
static double mean_rate(const struct settling *settling, uint32_t member)
{
	double calls = 0, time_ns = 0;

	for (size_t i = 0; i < MAX_REGIMES; i++) {
		struct fitted_regime regime = settling->regimes[i];

		if (regime.rates && regime.rates[member].windows) {
			calls += regime.rates[member].value * regime.own_ns;
			time_ns += regime.own_ns;
		}
	}
	return time_ns > 0 ? calls / time_ns : 0;
}

static void split_among_callers(const struct settling *settling, const struct fitted_regime *regime,
				uint32_t member, struct estimate whole)
{
	const struct rate *rate = &regime->rates[member];
	double worth = fmin((double)rate->hits / 2, HITS_WORTH_OF_A_WINDOW * rate->windows_hit);
	size_t low = 0, high = regime->callers.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (regime->callers.items[middle].member < member)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < regime->callers.count && regime->callers.items[low].member == member; low++) {
		double share = (double)regime->callers.items[low].hits / (double)rate->hits;
		struct estimate part = whole;

		part.caller = regime->callers.items[low].caller;
		part.calls *= share;
		part.count_error *= share;
		part.edge_error = whole.calls * Z_95 * sqrt(share * (1 - share) / worth);
		settling->sink.take(settling->sink.context, &part);
	}
}

static void settle_member(const struct settling *settling, const struct stint *stint, uint32_t id)
{
	const struct member *member = &settling->evidence->members.items[id];
	const struct rate *rates =
		stint->regime == NO_ID ? NULL : settling->regimes[stint->regime].rates;
	const struct rate *rate = rates && rates[id].windows ? &rates[id] : NULL;
	double time_ns = estimated_time_ns(settling, stint, member), mean = mean_rate(settling, id);
	double share = time_ns / fmax(settling->own_ns, 1);
	struct estimate estimate = { .tid = stint->tid,
				     .program = stint->program,
				     .function = member->function,
				     .caller = NO_ID };

	if (time_ns <= 0)
		return;
	if (!rate) {
		estimate.count_error = BORROWED_RATE_ERROR * mean * time_ns;
		estimate.unbounded = mean == 0 && share > NEGLIGIBLE_TIME_SHARE;
	} else if (!rate->hits) {
		/* Where it is hot elsewhere, its absence here is most likely real. */
		estimate.count_error =
			(mean > 0 ? fmin(rate->error, mean / 10) : rate->error) * time_ns;
	} else {
		estimate.calls = rate->value * time_ns;
		estimate.count_error =
			rate->error * time_ns +
			BORROWED_RATE_ERROR * estimate.calls * stint->borrowed_ns / stint->own_ns;
		estimate.unbounded =
			rate->unbounded && (share > NEGLIGIBLE_TIME_SHARE || rate->value > 1);
		split_among_callers(settling, &settling->regimes[stint->regime], id, estimate);
		return;
	}
	settling->sink.take(settling->sink.context, &estimate);
}

void evidence_settle(const struct evidence *evidence, struct fitted_regime *regimes,
		     struct estimate_sink sink)
{
	struct settling settling = { .evidence = evidence, .sink = sink, .regimes = regimes };

	for (uint32_t i = 0; i < MAX_REGIMES; i++)
		fit_regime(&settling, i);
	ARRAY_FOREACH(slice, evidence->slices)
		add_slice(&settling, slice);
	ARRAY_FOREACH(stint, settling.stints) {
		for (uint32_t i = 0; i < evidence->members.count; i++)
			settle_member(&settling, stint, i);
		ARRAY_FREE(stint->slices);
	}

	ARRAY_FREE(settling.stints);
	idmap_clear(&settling.stint_ids);
}
