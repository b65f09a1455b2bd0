/*
 * A window ends after so many hits, and its hottest members take most of them. So a group starts at
 * some rank and reaches down from there: mostly near it, for precision, and thinly far below, which
 * ties each band of rates to the next. Some groups are cool enough to be timed.
 */
#include "budget/group_choice.h"

#include "base/random.h"

#include <math.h>

#define GROUP_SIZE 24
#define REFERENCES_WHEN_EXPLORING 4
#define TIMED_SHARE 0.4
/* The share of time that the probes of a timed group add. */
#define BEST_CLOCK_LOAD 0.15
/* Of the timed groups, those built around one clock. The others are for the coolest functions. */
#define CLOCKED_SHARE 0.8
#define CLOCK_CONTESTANTS 6
#define COMPANY_LOAD 0.02
#define FAVOURED_RANKS 150
#define NEAREST_RANKS 12.0
#define CONTESTANTS 3
/* A function that has not been hit yet is taken to be about to. */
#define IMAGINED_HITS 0.5

struct choice {
	const struct candidate *ranked; /* hottest first */
	size_t count;
	bool *taken;
	size_t taken_count;
	uint64_t *random;
};

static size_t random_below(const struct choice *choice, size_t limit)
{
	return (size_t)(random_unit(choice->random) * (double)limit);
}

static int compare_by_guess(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->guess, a->guess) ?: COMPARE(a->member, b->member);
}

static bool take(struct choice *choice, size_t rank)
{
	if (rank >= choice->count || choice->taken[rank] || choice->taken_count == MAX_GROUP)
		return false;
	choice->taken[rank] = true;
	choice->taken_count++;
	return true;
}

/* At or below @top, with a chance that falls with the distance. */
static size_t rank_near(const struct choice *choice, size_t top)
{
	double span = 1 + (double)(choice->count - top) / NEAREST_RANKS;
	size_t rank = top + (size_t)(NEAREST_RANKS * (pow(span, random_unit(choice->random)) - 1));

	return MIN(rank, choice->count - 1);
}

static void explore(struct choice *choice, size_t unexplored)
{
	for (size_t i = 0; i < REFERENCES_WHEN_EXPLORING && unexplored < choice->count; i++)
		take(choice, rank_near(choice, unexplored));
	for (size_t i = 0, first = random_below(choice, unexplored); i < unexplored; i++)
		take(choice, (first + i * 7919) % unexplored);
}

static double load_of(const struct choice *choice, size_t rank)
{
	return choice->ranked[rank].guess * choice->ranked[rank].hit_cost_ns;
}

/* The best clock is hit often enough to tie the hot ones to it, and comes in no bursts. */
static size_t pick_clock(const struct choice *choice, size_t top)
{
	size_t best = top;
	double best_worth = -1;

	for (int i = 0; i < CLOCK_CONTESTANTS; i++) {
		size_t rank = top + random_below(choice, 2 * (size_t)NEAREST_RANKS);
		double load, worth;

		/* The next hotter ones may be the only clock, or cooler than they seem. */
		rank = MIN(rank - MIN(rank, (size_t)NEAREST_RANKS), choice->count - 1);
		load = load_of(choice, rank);
		worth = choice->ranked[rank].rate->steadiness *
			fmin(load / BEST_CLOCK_LOAD, BEST_CLOCK_LOAD / load);
		if (choice->ranked[rank].rate->hits && worth > best_worth) {
			best_worth = worth;
			best = rank;
		}
	}
	return best;
}

static void choose_timed(struct choice *choice)
{
	double load = 0;
	size_t top = 0;

	while (top + 1 < choice->count && load_of(choice, top) > BEST_CLOCK_LOAD)
		top++;
	if (random_unit(choice->random) < CLOCKED_SHARE) {
		take(choice, pick_clock(choice, top));
		load = BEST_CLOCK_LOAD - COMPANY_LOAD;
	}
	for (int i = 0; i < 4 * MAX_GROUP; i++) {
		size_t rank = rank_near(choice, top);

		if ((!choice->taken_count || load + load_of(choice, rank) <= BEST_CLOCK_LOAD) &&
		    take(choice, rank))
			load += load_of(choice, rank);
	}
}

static bool wants_another_window(const struct rate *rate)
{
	return rate->hits && rate->windows < LEAST_WINDOWS_HIT;
}

/* No count is given from fewer windows, and chance is slow to give each function its share. */
static bool choose_neglected(struct choice *choice)
{
	size_t top = 0, end = MIN(choice->count, FAVOURED_RANKS);

	while (top < end && !wants_another_window(choice->ranked[top].rate))
		top++;
	for (size_t rank = top; rank < end && choice->taken_count < GROUP_SIZE; rank++) {
		if (wants_another_window(choice->ranked[rank].rate))
			take(choice, rank);
	}
	for (size_t i = 0; top < end && i < REFERENCES_WHEN_EXPLORING; i++)
		take(choice, rank_near(choice, top));
	return top < end;
}

static void choose_band(struct choice *choice)
{
	size_t top = random_below(choice, MIN(choice->count, FAVOURED_RANKS));

	/* The first ranks are reached from no other top, so they get more turns at it. */
	top -= MIN(top, (size_t)NEAREST_RANKS * top / FAVOURED_RANKS + random_below(choice, 20));
	if (choice->count <= GROUP_SIZE)
		top = random_below(choice, random_below(choice, choice->count) + 1);
	take(choice, top);
	for (int i = 0; i < 4 * GROUP_SIZE && choice->taken_count < GROUP_SIZE; i++) {
		size_t rank = rank_near(choice, top), rival = MIN(rank + 1, choice->count - 1);

		for (int j = 1; j < CONTESTANTS; j++, rival = MIN(rival + 1, choice->count - 1)) {
			if (choice->ranked[rival].rate->windows <
			    choice->ranked[rank].rate->windows)
				rank = rival;
		}
		take(choice, rank);
	}
}

struct group group_choose(struct candidate *candidates, size_t count, uint64_t *random)
{
	CLEANUP(freep) bool *taken = xcalloc(count, sizeof(*taken));
	struct choice choice = { .ranked = candidates, .count = count, .taken = taken };
	struct group group = { .count = 0 };
	size_t unexplored = 0;

	choice.random = random;
	for (size_t i = 0; i < count; i++) {
		const struct rate *rate = candidates[i].rate;

		candidates[i].guess = rate->hits ? rate->value : IMAGINED_HITS / rate->exposure_ns;
		unexplored += isinf(candidates[i].guess) != 0;
	}
	if (!count)
		return group;
	qsort(candidates, count, sizeof(*candidates), compare_by_guess);
	if (unexplored)
		explore(&choice, unexplored);
	else if (random_unit(random) < TIMED_SHARE)
		choose_timed(&choice);
	else if (!choose_neglected(&choice))
		choose_band(&choice);
	for (size_t rank = count; rank-- > 0;) {
		if (taken[rank])
			group.members[group.count++] = candidates[rank].member;
	}
	return group;
}
