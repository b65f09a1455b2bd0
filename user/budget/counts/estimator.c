#include "budget/counts/estimator.h"

#include "base/clock.h"
#include "base/random.h"
#include "budget/counts/ladder.h"

#include <math.h>

#define SLICE_SAMPLES 40
#define MAX_SLICE_NS (500 * NS_PER_MS)
/* Refit once a regime has this share more windows. */
#define REFIT_GROWTH 0.08
/* Until a window has shown more, the calls that its probe saw stand for about this time. */
#define FIRST_EXPOSURE_NS (60.0 * NS_PER_US)
#define USUAL_CALL_NS 10
#define MAX_FIRST_GUESS 1e-3

struct thread {
	uint32_t tid;
	uint32_t slice;	     /* the open one, or NO_ID */
	uint32_t last_slice; /* or NO_ID */
	uint32_t regime;     /* of its last slice, or NO_ID */
	uint32_t program;
	uint32_t observations; /* in the open slice */
	uint64_t recent_ns;    /* its own time in its last reports */
	struct signature signature;
	struct signature *odd; /* see regimes_classify() */
};

/* What is known of a regime so far, which guides the choice of groups. */
struct guide {
	ARRAY(struct rate) rates; /* by member */
	struct footing footing;
	uint32_t windows; /* that were chosen for it. Every third one is for the scale */
	size_t fitted_trials, new_trials;
};

struct estimator {
	struct evidence evidence;
	struct regimes regimes;
	struct guide guides[MAX_REGIMES];
	struct fitted_regime fits[MAX_REGIMES];
	double brief_ns;       /* the recent own time of brief threads */
	uint32_t brief_regime; /* of the last thread that ended in its first slice, or NO_ID */
	struct idmap member_ids, leader_ids, thread_ids;
	ARRAY(struct thread *) threads;
	struct group group; /* of members, in the latest window */
	ARRAY(struct member_hit) hits;
	uint32_t first_observation;
	uint64_t samples;
	struct idmap own_samples; /* how many ended in each function */
	uint64_t random;
};

static uint32_t add_member(struct estimator *estimator, struct member member)
{
	ARRAY_PUSH(estimator->evidence.members, member);
	for (size_t i = 0; i < MAX_REGIMES; i++)
		ARRAY_PUSH(estimator->guides[i].rates, (struct rate){ 0 });
	return estimator->evidence.members.count - 1;
}

struct estimator *estimator_new(uint64_t seed)
{
	struct estimator *estimator = NEW(struct estimator);

	estimator->random = seed;
	estimator->brief_regime = NO_ID;
	for (size_t i = 0; i < MAX_REGIMES; i++)
		estimator->guides[i].footing = (struct footing){ NO_ID, NO_ID };
	add_member(estimator, (struct member){ .function = NO_ID, .leader = ANCHORS });
	return estimator;
}

static void thread_free(struct thread *thread)
{
	free(thread->odd);
	free(thread);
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
		thread_free(*thread);
	ARRAY_FREE(estimator->threads);
	ARRAY_FREE(estimator->hits);
	idmap_clear(&estimator->own_samples);
	idmap_clear(&estimator->member_ids);
	idmap_clear(&estimator->leader_ids);
	idmap_clear(&estimator->thread_ids);
	regimes_done(&estimator->regimes);
	evidence_done(&estimator->evidence);
	free(estimator);
}

static bool is_estimated(const struct member *member)
{
	return member->changes_ns.count % 2;
}

void estimator_include(struct estimator *estimator, const struct newcomer *newcomer,
		       uint64_t time_ns)
{
	struct evidence *evidence = &estimator->evidence;
	uint32_t id = idmap_get(&estimator->member_ids, newcomer->function);
	struct member *member;

	if (id == NO_ID) {
		if (idmap_get(&estimator->leader_ids, newcomer->tie) == NO_ID)
			idmap_set(&estimator->leader_ids, newcomer->tie, evidence->members.count);
		id = add_member(
			estimator,
			(struct member){ .function = newcomer->function,
					 .name_in_samples = newcomer->name_in_samples,
					 .hit_ns = newcomer->hit_ns,
					 .probes = newcomer->probes,
					 .leader = idmap_get(&estimator->leader_ids, newcomer->tie),
					 .first_calls = newcomer->calls });
		idmap_set(&estimator->member_ids, newcomer->function, id);
	}
	member = &evidence->members.items[id];
	if (is_estimated(member))
		return;
	ARRAY_PUSH(member->changes_ns, time_ns - newcomer->gap_ns);
	ARRAY_PUSH(member->gaps_ns, time_ns - newcomer->gap_ns);
	ARRAY_PUSH(member->gaps_ns, time_ns);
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
	thread_free(thread);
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

static void close_slice(struct estimator *estimator, struct thread *thread, bool is_brief)
{
	const struct evidence *evidence = &estimator->evidence;
	bool takes_last = false;

	if (thread->slice == NO_ID)
		return;
	thread->signature.program = 2 * thread->program + is_brief;
	/* Where samples cannot tell, all of a program's work is taken to be alike. */
	if (!thread->signature.samples && (is_brief || !estimator->samples))
		signature_add_sample(&thread->signature, NULL, 0);
	if (thread->signature.samples)
		thread->regime = regimes_classify(&estimator->regimes, &thread->signature,
						  &thread->odd, &takes_last);
	evidence->slices.items[thread->slice].regime = thread->regime;
	if (takes_last && thread->last_slice != NO_ID)
		evidence->slices.items[thread->last_slice].regime = thread->regime;
	if (thread->regime != NO_ID)
		estimator->guides[thread->regime].new_trials += thread->observations;
	thread->observations = 0;
	thread->last_slice = thread->slice;
	thread->slice = NO_ID;
	thread->signature = (struct signature){ 0 };
}

void estimator_add_sample(struct estimator *estimator, uint32_t tid, const uint32_t *functions,
			  size_t count)
{
	uint32_t before = count ? idmap_get(&estimator->own_samples, functions[0]) : NO_ID;

	if (count)
		idmap_set(&estimator->own_samples, functions[0],
			  before == NO_ID ? 1 : MIN(before + 1, NO_ID - 1));
	estimator->samples++;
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
		slice->lock_waits += progress->lock_waits;
	}
	/* Brief threads are many and alike, and have too few samples to be told apart. */
	is_brief = progress->ended && thread->regime == NO_ID && thread->last_slice == NO_ID &&
		   thread->signature.samples < LEAST_FOUNDING_SAMPLES;
	if (progress->ended || thread->signature.samples >= SLICE_SAMPLES ||
	    (slice && slice->end_ns - slice->start_ns >= MAX_SLICE_NS))
		close_slice(estimator, thread, is_brief);
	if (is_brief && thread->regime != NO_ID) {
		estimator->brief_regime = thread->regime;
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
	const struct evidence *evidence = &estimator->evidence;
	struct guide *guide = &estimator->guides[regime];
	CLEANUP(freep) uint32_t *leaders = NULL;
	struct trials trials;

	if ((double)guide->new_trials <= REFIT_GROWTH * (double)guide->fitted_trials)
		return;
	leaders = evidence_leaders(evidence);
	trials = evidence_trials(evidence, regime, leaders);
	guide->footing = ladder_climb(&trials, guide->rates.items);
	guide->fitted_trials = trials.list.count;
	guide->new_trials = 0;
	trials_done(&trials);
}

/* Before any window has shown a call. */
static double first_guess(const struct estimator *estimator, const struct member *member)
{
	uint32_t samples = idmap_get(&estimator->own_samples, member->name_in_samples);
	double own_share = (samples == NO_ID ? 0.2 : samples) / (double)MAX(estimator->samples, 1);

	return fmin(member->first_calls ? (double)member->first_calls / FIRST_EXPOSURE_NS
					: own_share / USUAL_CALL_NS,
		    MAX_FIRST_GUESS);
}

static struct candidate candidate_of(const struct estimator *estimator, uint32_t regime,
				     uint32_t id)
{
	const struct member *member = &estimator->evidence.members.items[id];
	const struct guide *guide = &estimator->guides[regime];
	struct candidate candidate = {
		.member = id,
		.hit_ns = member->hit_ns,
		.probes = member->probes,
		.rate = &guide->rates.items[member->leader],
		.time_share = regimes_share(&estimator->regimes, regime, member->name_in_samples),
		.is_base = guide->footing.base == member->leader,
		.is_hub = guide->footing.hub == member->leader,
	};

	for (size_t i = 0; i < MAX_REGIMES; i++) {
		const struct rate *rate = &estimator->guides[i].rates.items[member->leader];

		if (rate->hits > 0)
			candidate.most_guess = fmax(candidate.most_guess, rate->guess);
	}
	candidate.guess = candidate.rate->guess;
	/* One that runs in another regime, and shows in no sample of this, is likely to be absent.
	 */
	if (candidate.guess == 0)
		candidate.guess = candidate.most_guess > 0 && candidate.time_share == 0
					  ? 1 / FIRST_EXPOSURE_NS
					  : first_guess(estimator, member);
	candidate.most_guess = fmax(candidate.most_guess, candidate.guess);
	return candidate;
}

/* Of the members that are tied, each needs a window to show its callers, and then the cheapest will
 * do. */
static bool stands_better(const struct member *member, const struct member *other)
{
	return (uint64_t)(member->windows + 1) * member->hit_ns <
	       (uint64_t)(other->windows + 1) * other->hit_ns;
}

static struct group choose_members(struct estimator *estimator, uint32_t regime)
{
	const struct member *members = estimator->evidence.members.items;
	ARRAY(struct candidate) candidates = { 0 };
	struct idmap places = { 0 };
	struct group group;

	for (uint32_t i = 0; i < estimator->evidence.members.count; i++) {
		uint32_t place;

		if (!is_estimated(&members[i]))
			continue;
		place = idmap_number(&places, members[i].leader);
		if (place >= candidates.count)
			ARRAY_PUSH(candidates, candidate_of(estimator, regime, i));
		else if (stands_better(&members[i], &members[candidates.items[place].member]))
			candidates.items[place] = candidate_of(estimator, regime, i);
	}
	group = group_choose(candidates.items, candidates.count,
			     estimator->guides[regime].windows++ % 3 == 1, &estimator->random);
	ARRAY_FREE(candidates);
	idmap_clear(&places);
	return group;
}

struct group estimator_choose(struct estimator *estimator)
{
	uint32_t regime = pick_regime(estimator);
	struct group functions;

	if (regime == NO_ID)
		return (struct group){ .count = 0 };
	update_guide(estimator, regime);
	functions = estimator->group = choose_members(estimator, regime);
	estimator->hits.count = 0;
	estimator->first_observation = estimator->evidence.observations.count;
	for (uint32_t i = 0; i < functions.count; i++) {
		struct member *member = &estimator->evidence.members.items[functions.members[i]];

		/* The next refit may be some windows away. */
		estimator->guides[regime].rates.items[member->leader].windows++;
		member->windows++;
		functions.members[i] = member->function;
	}
	return functions;
}

void estimator_add_hit(struct estimator *estimator, struct window_hit hit)
{
	uint32_t member =
		hit.function == NO_ID ? ANCHORS : idmap_get(&estimator->member_ids, hit.function);

	if (member != NO_ID)
		ARRAY_PUSH(estimator->hits,
			   (struct member_hit){ hit.tid, member, hit.caller, 0, hit.time_ns });
}

void estimator_add_runner(struct estimator *estimator, uint32_t tid, uint64_t running_ns,
			  uint64_t lock_waits)
{
	struct evidence *evidence = &estimator->evidence;
	struct thread *thread = thread_for(estimator, tid);
	const struct slice *slice = open_slice(estimator, thread);

	thread->observations++;
	ARRAY_PUSH(evidence->observations,
		   (struct observation){ .tid = tid,
					 .slice = slice - evidence->slices.items,
					 .running_ns = (double)running_ns,
					 .lock_waits = (double)lock_waits });
}

void estimator_end_window(struct estimator *estimator, struct window_end end)
{
	struct evidence *evidence = &estimator->evidence;
	struct past_window window = {
		.armed = { evidence->armed.count, estimator->group.count },
		.observations = { estimator->first_observation,
				  evidence->observations.count - estimator->first_observation },
		.length_ns = (double)MAX(end.length_ns, 1),
		.cost_factor = end.cost_factor,
		.is_full = end.is_full,
	};

	for (uint32_t i = 0; i < estimator->group.count; i++)
		ARRAY_PUSH(evidence->armed, estimator->group.members[i]);
	ARRAY_FOREACH(hit, estimator->hits)
		hit->cost_ns =
			(uint32_t)(end.cost_factor * evidence->members.items[hit->member].hit_ns);
	evidence_add_window(evidence, window, estimator->hits.items, estimator->hits.count);
}

double estimator_rate_bound(const struct estimator *estimator, uint32_t function)
{
	uint32_t id = idmap_get(&estimator->member_ids, function);
	double bound = -1;

	for (size_t i = 0; id != NO_ID && i < MAX_REGIMES; i++) {
		const struct rate *rate =
			&estimator->guides[i]
				 .rates.items[estimator->evidence.members.items[id].leader];

		if (rate->openness != BOUNDED && rate->hits > 0)
			return -1;
		if (rate->openness == BOUNDED)
			bound = fmax(bound, rate->value + rate_unseen(rate));
	}
	return bound;
}

void estimator_settle(struct estimator *estimator, struct estimate_sink sink)
{
	ARRAY_FOREACH(thread, estimator->threads) {
		close_slice(estimator, *thread, false);
		(*thread)->last_slice = NO_ID;
	}
	evidence_settle(&estimator->evidence, &estimator->regimes, estimator->fits, sink);
	evidence_forget(&estimator->evidence);
	for (size_t i = 0; i < MAX_REGIMES; i++) {
		estimator->guides[i].fitted_trials = estimator->guides[i].new_trials = 0;
		ARRAY_FOREACH(rate, estimator->guides[i].rates)
			*rate = (struct rate){ .guess = rate->guess };
	}
}
