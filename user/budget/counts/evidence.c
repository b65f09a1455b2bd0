/*
 * A full window starts and ends at no whole request, and more often where hits are dense. So its
 * hits are tapered: weighted by sin² of how far into its cost they came. Calls that repeat with any
 * period under half the window then give their true ratios, whatever phase it began in.
 */
#include "budget/counts/evidence.h"

#include <math.h>

#define TIMED_FACTOR 1.5 /* a part that took this many times its cost held some own time */

struct placed_hit {
	struct member_hit hit;
	double place; /* from 0 to 1 */
};

static int by_thread(const void *left, const void *right)
{
	const struct placed_hit *a = left, *b = right;

	return COMPARE(a->hit.tid, b->hit.tid) ?: COMPARE(a->place, b->place);
}

static int by_edge(const void *left, const void *right)
{
	const struct placed_hit *a = left, *b = right;

	return COMPARE(a->hit.member, b->hit.member) ?: COMPARE(a->hit.caller, b->hit.caller);
}

static size_t part_of(const struct placed_hit *placed)
{
	return MIN((size_t)(placed->place * WINDOW_PARTS), WINDOW_PARTS - 1);
}

static void time_parts(struct observation *seen, const struct placed_hit *hits, size_t count)
{
	double gaps_ns[WINDOW_PARTS] = { 0 }, costs_ns[WINDOW_PARTS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		seen->cost_ns += hits[i].hit.cost_ns;
		if (!i)
			continue;
		gaps_ns[part_of(&hits[i])] +=
			(double)(int64_t)(hits[i].hit.time_ns - hits[i - 1].hit.time_ns);
		costs_ns[part_of(&hits[i])] += hits[i].hit.cost_ns;
	}
	for (size_t part = 0; part < WINDOW_PARTS; part++)
		seen->timed_parts |= (gaps_ns[part] >= TIMED_FACTOR * costs_ns[part]) << part;
}

static void tally_hits(struct evidence *evidence, struct observation *seen, bool is_full,
		       struct placed_hit *hits, size_t count)
{
	seen->tallies.first = evidence->tallies.count;
	seen->callers.first = evidence->caller_hits.count;
	qsort(hits, count, sizeof(*hits), by_edge);
	for (size_t i = 0; i < count; i++) {
		const struct member_hit *hit = &hits[i].hit;
		struct tally *tally;

		if (!i || hits[i - 1].hit.member != hit->member)
			ARRAY_PUSH(evidence->tallies, (struct tally){ .member = hit->member });
		if (!i || by_edge(&hits[i - 1], &hits[i]))
			ARRAY_PUSH(evidence->caller_hits,
				   (struct caller_hits){ hit->member, hit->caller, 0, 1 });
		ARRAY_LAST(evidence->caller_hits).hits++;
		tally = &ARRAY_LAST(evidence->tallies);
		tally->hits++;
		tally->parts[part_of(&hits[i])]++;
		tally->tapered += is_full ? (float)(1 - cos(2 * M_PI * hits[i].place)) : 1;
	}
	seen->tallies.count = evidence->tallies.count - seen->tallies.first;
	seen->callers.count = evidence->caller_hits.count - seen->callers.first;
}

void evidence_add_window(struct evidence *evidence, struct past_window window,
			 const struct member_hit *hits, size_t hit_count)
{
	CLEANUP(freep) struct placed_hit *placed = xcalloc(hit_count + 1, sizeof(*placed));
	double before_ns = 0;

	for (size_t i = 0; i < hit_count; i++)
		window.cost_ns += hits[i].cost_ns;
	for (size_t i = 0; i < hit_count; i++) {
		placed[i] = (struct placed_hit){ hits[i], (before_ns + hits[i].cost_ns / 2.0) /
								  fmax(window.cost_ns, 1) };
		before_ns += hits[i].cost_ns;
	}
	qsort(placed, hit_count, sizeof(*placed), by_thread);
	for (uint32_t i = 0; i < window.observations.count; i++) {
		struct observation *seen =
			&evidence->observations.items[window.observations.first + i];
		size_t first = 0, end;

		while (first < hit_count && placed[first].hit.tid != seen->tid)
			first++;
		for (end = first; end < hit_count && placed[end].hit.tid == seen->tid;)
			end++;
		time_parts(seen, placed + first, end - first);
		tally_hits(evidence, seen, window.is_full, placed + first, end - first);
	}
	ARRAY_PUSH(evidence->windows, window);
}

static bool differs(const struct evidence *evidence, uint32_t slice, uint32_t regime)
{
	uint32_t other = slice == NO_ID ? NO_ID : evidence->slices.items[slice].regime;

	return other != NO_ID && other != regime;
}

bool evidence_is_of(const struct evidence *evidence, const struct observation *seen,
		    uint32_t regime, bool takes_unsteady)
{
	const struct slice *slice = &evidence->slices.items[seen->slice];

	return slice->regime == regime &&
	       (takes_unsteady || !(differs(evidence, slice->previous, regime) ||
				    differs(evidence, slice->next, regime)));
}

struct gathering {
	const struct evidence *evidence;
	const uint32_t *leaders;
	uint32_t regime;
	bool takes_unsteady;
	const double *places; /* by slice */
	struct trials trials;
};

static struct tally *find_tally(struct trials *trials, uint32_t member)
{
	size_t first = trials->tallies.count - ARRAY_LAST(trials->list).tally_count;

	for (size_t i = first; i < trials->tallies.count; i++) {
		if (trials->tallies.items[i].member == member)
			return &trials->tallies.items[i];
	}
	ARRAY_LAST(trials->list).tally_count++;
	return ARRAY_PUSH(trials->tallies, (struct tally){ .member = member });
}

static void begin_trial(struct gathering *gathering, const struct past_window *window)
{
	const struct evidence *evidence = gathering->evidence;

	ARRAY_PUSH(gathering->trials.list,
		   (struct trial){ .window = window - evidence->windows.items,
				   .timed_parts = (1 << WINDOW_PARTS) - 1 });
	find_tally(&gathering->trials, ANCHORS);
	for (uint32_t i = 0; i < window->armed.count; i++) {
		uint32_t member = evidence->armed.items[window->armed.first + i];

		find_tally(&gathering->trials, gathering->leaders[member])->hit_ns +=
			(float)(window->cost_factor * evidence->members.items[member].hit_ns);
	}
}

static void add_to_trial(struct gathering *gathering, const struct past_window *window,
			 const struct observation *seen)
{
	const struct evidence *evidence = gathering->evidence;
	const struct slice *slice = &evidence->slices.items[seen->slice];
	struct trial *trial = &ARRAY_LAST(gathering->trials.list);
	double rate = (double)slice->anchor_hits / (double)MAX(slice->own_ns, 1);

	trial->threads++;
	trial->place = gathering->places[seen->slice];
	trial->running_ns += seen->running_ns;
	trial->cost_ns += seen->cost_ns;
	trial->lock_waits += seen->lock_waits;
	trial->usual_lock_waits +=
		seen->running_ns * (double)slice->lock_waits / (double)MAX(slice->own_ns, 1);
	trial->cores = trial->running_ns / window->length_ns;
	trial->anchor_rate += (rate - trial->anchor_rate) * seen->running_ns / trial->running_ns;
	trial->timed_parts &= seen->timed_parts;
	trial->is_full = window->is_full &&
			 2 * trial->cost_ns * window->observations.count >= window->cost_ns;
	for (uint32_t i = 0; i < seen->tallies.count; i++) {
		const struct tally *part = &evidence->tallies.items[seen->tallies.first + i];
		uint32_t leader = gathering->leaders[part->member];
		struct tally *sum = find_tally(&gathering->trials, leader);
		float armed = 0;

		for (uint32_t j = 0; j < window->armed.count; j++)
			armed += gathering->leaders[evidence->armed
							    .items[window->armed.first + j]] ==
						 leader
					 ? 1
					 : 0;
		armed = fmaxf(armed, 1);
		sum->hits += part->hits / armed;
		sum->tapered += part->tapered / armed;
		for (size_t j = 0; j < WINDOW_PARTS; j++)
			sum->parts[j] += part->parts[j] / armed;
	}
}

/* Threads that took turns on a core are one trial, as none may have done a whole request. */
static void gather_window(struct gathering *gathering, const struct past_window *window)
{
	const struct observation *first =
		&gathering->evidence->observations.items[window->observations.first];
	bool has_begun = false;

	for (int takes_brief = false; takes_brief <= true; takes_brief++) {
		for (const struct observation *seen = first;
		     seen < first + window->observations.count; seen++) {
			if ((seen->running_ns < 0.9 * window->length_ns) != takes_brief ||
			    !evidence_is_of(gathering->evidence, seen, gathering->regime,
					    gathering->takes_unsteady))
				continue;
			if (!has_begun)
				begin_trial(gathering, window);
			has_begun = takes_brief;
			add_to_trial(gathering, window, seen);
		}
	}
}

uint32_t *evidence_leaders(const struct evidence *evidence)
{
	uint32_t *leaders = xcalloc(evidence->members.count, sizeof(*leaders));

	for (size_t i = 0; i < evidence->members.count; i++)
		leaders[i] = evidence->members.items[i].leader;
	return leaders;
}

/* By slice: how far into the own time of @regime its middle is. The caller frees the result. */
static double *place_slices(const struct evidence *evidence, uint32_t regime)
{
	double *places = xcalloc(evidence->slices.count + 1, sizeof(*places)), total_ns = 0;

	for (size_t i = 0; i < evidence->slices.count; i++) {
		const struct slice *slice = &evidence->slices.items[i];
		double own_ns = slice->regime == regime ? (double)slice->own_ns : 0;

		places[i] = total_ns + own_ns / 2;
		total_ns += own_ns;
	}
	for (size_t i = 0; i < evidence->slices.count; i++)
		places[i] /= fmax(total_ns, 1);
	return places;
}

struct trials evidence_trials(const struct evidence *evidence, uint32_t regime,
			      const uint32_t *leaders)
{
	CLEANUP(freep) double *places = place_slices(evidence, regime);
	struct gathering gathering = { evidence, leaders, regime, .places = places,
				       .trials.member_count = evidence->members.count };
	size_t all = 0, steady = 0, first = 0;

	ARRAY_FOREACH(seen, evidence->observations) {
		all += evidence_is_of(evidence, seen, regime, true);
		steady += evidence_is_of(evidence, seen, regime, false);
	}
	gathering.takes_unsteady = 2 * steady <= all;
	ARRAY_FOREACH(window, evidence->windows) {
		if (window->observations.count)
			gather_window(&gathering, window);
	}
	ARRAY_FOREACH(trial, gathering.trials.list) {
		trial->tallies = gathering.trials.tallies.items + first;
		first += trial->tally_count;
	}
	return gathering.trials;
}

void trials_done(struct trials *trials)
{
	ARRAY_FREE(trials->list);
	ARRAY_FREE(trials->tallies);
}

void evidence_forget(struct evidence *evidence)
{
	ARRAY_FREE(evidence->slices);
	ARRAY_FREE(evidence->windows);
	ARRAY_FREE(evidence->armed);
	ARRAY_FREE(evidence->observations);
	ARRAY_FREE(evidence->tallies);
	ARRAY_FREE(evidence->caller_hits);
}

void evidence_done(struct evidence *evidence)
{
	evidence_forget(evidence);
	ARRAY_FOREACH(member, evidence->members) {
		ARRAY_FREE(member->changes_ns);
		ARRAY_FREE(member->gaps_ns);
	}
	ARRAY_FREE(evidence->members);
}
