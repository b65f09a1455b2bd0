#include "budget/estimator.h"

#include "base/clock.h"
#include "base/random.h"

#include <math.h>

#define SLICE_SAMPLES 40
#define MAX_SLICE_NS (500 * NS_PER_MS)
/* Refit once a regime has this share more windows. */
#define REFIT_GROWTH 0.05
#define UNSEEN_HITS 3

struct thread {
	uint32_t tid;
	uint32_t slice;	     /* the open one, or NO_ID */
	uint32_t last_slice; /* or NO_ID */
	uint32_t regime;     /* of its last slice, or NO_ID */
	uint32_t program;
	uint64_t recent_ns; /* its own time in its last reports */
	struct signature signature;
};

/* What is known of a regime so far, which guides the choice of groups. */
struct guide {
	ARRAY(struct rate) rates; /* by member */
	size_t fitted_trials, new_trials;
};

struct estimator {
	struct evidence evidence;
	struct regimes regimes;
	struct guide guides[MAX_REGIMES];
	struct fitted_regime fits[MAX_REGIMES];
	double brief_ns;       /* the recent own time of brief threads */
	uint32_t brief_regime; /* of the last thread that ended in its first slice, or NO_ID */
	uint32_t brief_program;
	struct idmap member_ids, thread_ids;
	ARRAY(struct thread *) threads;
	struct group group; /* of members, in the latest window */
	uint32_t window;
	bool has_samples;
	uint64_t random;
};

struct estimator *estimator_new(uint64_t seed)
{
	struct estimator *estimator = NEW(struct estimator);

	estimator->random = seed;
	estimator->brief_regime = NO_ID;
	return estimator;
}

void estimator_free(struct estimator *estimator)
{
	if (!estimator)
		return;
	for (size_t i = 0; i < MAX_REGIMES; i++) {
		ARRAY_FREE(estimator->guides[i].rates);
		fitted_regime_done(&estimator->fits[i]);
	}
	ARRAY_FOREACH(thread, estimator->threads)
		free(*thread);
	ARRAY_FREE(estimator->threads);
	idmap_clear(&estimator->member_ids);
	idmap_clear(&estimator->thread_ids);
	regimes_done(&estimator->regimes);
	evidence_done(&estimator->evidence);
	free(estimator);
}

static bool is_estimated(const struct member *member)
{
	return member->changes_ns.count % 2;
}

void estimator_include(struct estimator *estimator, uint32_t function, uint32_t hit_cost_ns,
		       uint64_t time_ns)
{
	struct evidence *evidence = &estimator->evidence;
	uint32_t id = idmap_get(&estimator->member_ids, function);

	if (id == NO_ID) {
		id = evidence->members.count;
		idmap_set(&estimator->member_ids, function, id);
		ARRAY_PUSH(evidence->members, (struct member){ .function = function });
		ARRAY_PUSH(evidence->hit_cost_ns, hit_cost_ns);
		for (size_t i = 0; i < MAX_REGIMES; i++)
			ARRAY_PUSH(estimator->guides[i].rates, (struct rate){ 0 });
	}
	if (!is_estimated(&evidence->members.items[id]))
		ARRAY_PUSH(evidence->members.items[id].changes_ns, time_ns);
}

void estimator_set_hit_cost(struct estimator *estimator, uint32_t function, uint32_t hit_cost_ns)
{
	estimator->evidence.hit_cost_ns.items[idmap_get(&estimator->member_ids, function)] =
		hit_cost_ns;
}

void estimator_exclude(struct estimator *estimator, uint32_t function, uint64_t time_ns)
{
	uint32_t id = idmap_get(&estimator->member_ids, function);

	if (id != NO_ID && is_estimated(&estimator->evidence.members.items[id]))
		ARRAY_PUSH(estimator->evidence.members.items[id].changes_ns, time_ns);
}

static struct thread *thread_for(struct estimator *estimator, uint32_t tid)
{
	uint32_t id = idmap_get(&estimator->thread_ids, tid);
	struct thread *thread;

	if (id != NO_ID)
		return estimator->threads.items[id];
	thread = NEW(struct thread);
	thread->tid = tid;
	thread->slice = thread->last_slice = thread->regime = NO_ID;
	idmap_set(&estimator->thread_ids, tid, estimator->threads.count);
	ARRAY_PUSH(estimator->threads, thread);
	return thread;
}

static void remove_thread(struct estimator *estimator, struct thread *thread)
{
	uint32_t id = idmap_get(&estimator->thread_ids, thread->tid);
	struct thread *last = estimator->threads.items[--estimator->threads.count];

	estimator->threads.items[id] = last;
	idmap_set(&estimator->thread_ids, last->tid, id);
	idmap_remove(&estimator->thread_ids, thread->tid);
	free(thread);
}

static struct slice *open_slice(struct estimator *estimator, struct thread *thread)
{
	struct evidence *evidence = &estimator->evidence;

	if (thread->slice == NO_ID) {
		thread->slice = evidence->slices.count;
		ARRAY_PUSH(evidence->slices, (struct slice){ .tid = thread->tid,
							     .regime = NO_ID,
							     .previous = thread->last_slice,
							     .next = NO_ID });
		if (thread->last_slice != NO_ID)
			evidence->slices.items[thread->last_slice].next = thread->slice;
	}
	return &evidence->slices.items[thread->slice];
}

static void close_slice(struct estimator *estimator, struct thread *thread)
{
	const struct evidence *evidence = &estimator->evidence;

	if (thread->slice == NO_ID)
		return;
	thread->signature.program = thread->program;
	if (thread->signature.samples)
		thread->regime = regimes_classify(&estimator->regimes, &thread->signature);
	else if (thread->regime == NO_ID && !estimator->regimes.known.count &&
		 !estimator->has_samples)
		thread->regime = 0; /* without any samples, all work is taken to be alike */
	evidence->slices.items[thread->slice].regime = thread->regime;
	for (size_t i = evidence->observations.count; thread->regime != NO_ID && i-- > 0;) {
		uint32_t slice = evidence->observations.items[i].slice;

		if (slice == thread->last_slice)
			break;
		estimator->guides[thread->regime].new_trials += slice == thread->slice;
	}
	thread->last_slice = thread->slice;
	thread->slice = NO_ID;
	thread->signature = (struct signature){ 0 };
}

void estimator_add_sample(struct estimator *estimator, uint32_t tid, const uint32_t *functions,
			  size_t count)
{
	estimator->has_samples = true;
	signature_add_sample(&thread_for(estimator, tid)->signature, functions, count);
}

void estimator_add_progress(struct estimator *estimator, const struct progress *progress)
{
	struct thread *thread;
	struct slice *slice = NULL;
	bool is_brief;

	if (!progress->own_ns && idmap_get(&estimator->thread_ids, progress->tid) == NO_ID)
		return;
	thread = thread_for(estimator, progress->tid);
	thread->program = progress->program;
	thread->recent_ns = progress->own_ns + thread->recent_ns / 4;
	if (progress->own_ns) {
		slice = open_slice(estimator, thread);
		slice->start_ns = slice->start_ns ?: progress->start_ns;
		slice->end_ns = progress->end_ns;
		slice->program = progress->program;
		slice->own_ns += progress->own_ns;
		slice->anchor_hits += progress->anchor_hits;
		slice->waits += progress->waits;
	}
	is_brief = progress->ended && thread->regime == NO_ID;
	/* Brief threads are many and alike, and most end before any sample falls in them. */
	if (is_brief && estimator->brief_program == thread->program)
		thread->regime = estimator->brief_regime;
	if (progress->ended || thread->signature.samples >= SLICE_SAMPLES ||
	    (slice && slice->end_ns - slice->start_ns >= MAX_SLICE_NS))
		close_slice(estimator, thread);
	if (is_brief && thread->regime != NO_ID) {
		estimator->brief_regime = thread->regime;
		estimator->brief_program = thread->program;
		estimator->brief_ns += (double)thread->recent_ns;
	}
	if (progress->ended)
		remove_thread(estimator, thread);
}

/* The regime of a running thread, the likelier the more that runs. NO_ID if none has one. */
static uint32_t pick_regime(struct estimator *estimator)
{
	uint32_t regime = estimator->brief_regime;
	double total_ns = estimator->brief_ns;

	estimator->brief_ns /= 2;

	ARRAY_FOREACH(thread, estimator->threads) {
		double recent_ns = (*thread)->regime == NO_ID ? 0 : (double)(*thread)->recent_ns;

		total_ns += recent_ns;
		if (random_unit(&estimator->random) * total_ns < recent_ns)
			regime = (*thread)->regime;
	}
	return regime;
}

static void update_guide(struct estimator *estimator, uint32_t regime)
{
	struct guide *guide = &estimator->guides[regime];
	CLEANUP(freep) struct rate *rates = NULL;
	struct regime_trials trials;

	if ((double)guide->new_trials <= REFIT_GROWTH * (double)guide->fitted_trials)
		return;
	trials = evidence_trials(&estimator->evidence, regime, false);
	rates = xreallocarray(NULL, guide->rates.count, sizeof(*rates));
	for (size_t i = 0; i < guide->rates.count; i++)
		rates[i] = guide->rates.items[i];
	rates_refine(&trials.input, rates);
	/* What was learnt before the last settlement stands until there is something newer. */
	for (size_t i = 0; i < guide->rates.count; i++) {
		if (rates[i].windows)
			guide->rates.items[i] = rates[i];
	}
	guide->fitted_trials = trials.trials.count;
	guide->new_trials = 0;
	regime_trials_done(&trials);
}

struct group estimator_choose(struct estimator *estimator)
{
	const struct evidence *evidence = &estimator->evidence;
	uint32_t regime = pick_regime(estimator);
	ARRAY(struct candidate) candidates = { 0 };
	struct group functions = { .count = 0 };

	if (regime == NO_ID)
		return functions;
	update_guide(estimator, regime);
	for (uint32_t i = 0; i < evidence->members.count; i++) {
		if (is_estimated(&evidence->members.items[i]))
			ARRAY_PUSH(candidates,
				   (struct candidate){
					   .member = i,
					   .hit_cost_ns = evidence->hit_cost_ns.items[i],
					   .rate = &estimator->guides[regime].rates.items[i] });
	}
	estimator->group = group_choose(candidates.items, candidates.count, &estimator->random);
	estimator->window++;
	ARRAY_FREE(candidates);
	functions = estimator->group;
	for (uint32_t i = 0; i < functions.count; i++)
		functions.members[i] = evidence->members.items[functions.members[i]].function;
	return functions;
}

void estimator_add_half(struct estimator *estimator, const struct window_half *half)
{
	struct evidence *evidence = &estimator->evidence;
	struct thread *thread = thread_for(estimator, half->tid);
	struct observation seen = { .window = estimator->window,
				    .second_half = half->is_second,
				    .running_ns = half->running_ns,
				    .anchor_hits = half->anchor_hits,
				    .waits = half->waits,
				    .cost_factor = half->cost_factor,
				    .first_member = evidence->member_hits.count,
				    .member_count = estimator->group.count,
				    .first_caller = evidence->caller_hits.count };

	seen.slice = open_slice(estimator, thread) - evidence->slices.items;
	for (uint32_t i = 0; i < estimator->group.count; i++) {
		struct member_hits total = { .member = estimator->group.members[i] };

		for (const struct window_hits *hits = half->hits;
		     hits < half->hits + half->hit_count; hits++) {
			if (hits->function != evidence->members.items[total.member].function)
				continue;
			total.hits += hits->hits;
			ARRAY_PUSH(evidence->caller_hits,
				   (struct caller_hits){ total.member, hits->caller, hits->hits });
		}
		ARRAY_PUSH(evidence->member_hits, total);
	}
	seen.caller_count = evidence->caller_hits.count - seen.first_caller;
	ARRAY_PUSH(evidence->observations, seen);
}

size_t estimator_regime_count(const struct estimator *estimator)
{
	return MAX(estimator->regimes.known.count, 1);
}

double estimator_rate_bound(const struct estimator *estimator, uint32_t function)
{
	uint32_t member = idmap_get(&estimator->member_ids, function);
	double bound = -1;

	for (size_t i = 0; member != NO_ID && i < MAX_REGIMES; i++) {
		const struct rate *rate = &estimator->guides[i].rates.items[member];

		if (rate->exposure_ns > 0)
			bound = fmax(bound, rate->value + UNSEEN_HITS / rate->exposure_ns);
	}
	return bound;
}

void estimator_settle(struct estimator *estimator, struct estimate_sink sink)
{
	ARRAY_FOREACH(thread, estimator->threads) {
		close_slice(estimator, *thread);
		(*thread)->last_slice = NO_ID;
	}
	evidence_settle(&estimator->evidence, estimator->fits, sink);
	evidence_forget(&estimator->evidence);
	for (size_t i = 0; i < MAX_REGIMES; i++)
		estimator->guides[i].fitted_trials = estimator->guides[i].new_trials = 0;
}
