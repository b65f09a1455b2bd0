#include "profile/witnesses.h"

#include "base/clock.h"

#include <math.h>

#define WATCH_APART_NS (20 * NS_PER_MS)
#define MORE_THAN_SEEN 2.3 /* watches, beyond the normal interval, as for a Poisson count */
#define UNSEEN_WATCHES 3   /* a wait that no watch showed was due in fewer, 19 times in 20 */

static uint32_t pool_for(struct witnesses *witnesses, uint32_t frame)
{
	uint32_t id = idmap_number(&witnesses->pool_ids, frame);

	if (id == witnesses->pools.count)
		ARRAY_PUSH(witnesses->pools,
			   (struct unwatched_pool){ .frame = frame, .first_in_watch = NO_ID });
	return id;
}

void witnesses_add_unwatched(struct witnesses *witnesses, uint32_t frame, uint64_t count,
			     uint64_t time_ns)
{
	uint32_t id = pool_for(witnesses, frame);
	struct unwatched_pool *pool = &witnesses->pools.items[id];

	pool->count = saturating_add(pool->count, count);
	pool->time_ns = saturating_add(pool->time_ns, time_ns);
}

static void testify(struct scatter *testimonies, const struct wait *wait)
{
	scatter_add(&testimonies[BY_TIME], (double)wait->time_ns);
	scatter_add(&testimonies[BY_COUNT], (double)wait->count);
}

static void sum_watch(struct scatter *testimonies, const struct unwatched_pool *pool)
{
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		scatter_end_batch(&testimonies[i], &pool->all[i]);
}

static void end_watch(struct witnesses *witnesses, struct unwatched_pool *pool)
{
	while (pool->first_in_watch != NO_ID) {
		struct witness_claim *claim = &witnesses->claims.items[pool->first_in_watch];

		sum_watch(claim->own, pool);
		pool->first_in_watch = claim->next_in_watch;
	}
	sum_watch(pool->all, pool);
}

void witnesses_add(struct witnesses *witnesses, uint32_t frame, uint64_t start_ns, struct wait wait)
{
	uint32_t pool_id = pool_for(witnesses, frame);
	uint32_t claim_id = idmap_number(&witnesses->claim_ids, idmap_pair(pool_id, wait.node));
	struct unwatched_pool *pool = &witnesses->pools.items[pool_id];
	struct witness_claim *claim;

	if (claim_id == witnesses->claims.count)
		ARRAY_PUSH(witnesses->claims,
			   (struct witness_claim){ .pool = pool_id, .node = wait.node });
	claim = &witnesses->claims.items[claim_id];
	if (!pool->watches || start_ns > pool->watch_ns + WATCH_APART_NS) {
		end_watch(witnesses, pool);
		pool->watches++;
		pool->watch_ns = start_ns;
	}
	if (claim->own[BY_TIME].in_batch == 0) {
		claim->next_in_watch = pool->first_in_watch;
		pool->first_in_watch = claim_id;
	}
	wait.node = claim_id;
	wait.time_ns = MAX(wait.time_ns, 1);
	testify(pool->all, &wait);
	testify(claim->own, &wait);
	waits_add(&witnesses->parts, wait);
}

/* Waits that were all found under way say nothing of their number, so their time has to. */
static enum measure measure_for_count(const struct unwatched_pool *pool)
{
	return pool->all[BY_COUNT].sum > 0 ? BY_COUNT : BY_TIME;
}

static uint64_t part_of(uint64_t whole, double share)
{
	double part = round((double)whole * share);

	return part < (double)whole ? (uint64_t)part : whole;
}

/* Rounds the running total, so that the parts add up to @whole exactly. */
static uint64_t next_part(const struct unwatched_pool *pool, enum measure measure, uint64_t whole,
			  double weight)
{
	double paid = pool->paid[measure], all = pool->all[measure].sum;

	return part_of(whole, (paid + weight) / all) - part_of(whole, paid / all);
}

static void deposit(struct profile *profile, struct wait wait)
{
	profile_node_add(&profile->nodes.items[wait.node],
			 &(struct profile_node){ .flags = NODE_UNWATCHED,
						 .calls = wait.count,
						 .self_ns = wait.time_ns });
	if (wait.cause != WAIT_UNKNOWN)
		waits_add(&profile->waits, wait);
}

static void pay(struct profile *profile, struct unwatched_pool *pool, uint32_t node,
		const struct wait *part)
{
	const double weights[] = { (double)part->time_ns, (double)part->count };
	enum measure for_count = measure_for_count(pool);
	struct wait wait = { .node = node, .cause = part->cause, .waker = part->waker };

	wait.count = next_part(pool, for_count, pool->count, weights[for_count]);
	wait.time_ns = next_part(pool, BY_TIME, pool->time_ns, weights[BY_TIME]);
	wait.runnable_ns = part_of(wait.time_ns, (double)part->runnable_ns / weights[BY_TIME]);
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		pool->paid[i] += weights[i];
	deposit(profile, wait);
}

/*
 * As a share of the pool. To that of chance it adds what may belong to waits that no watch showed,
 * or what a claim that few watches showed may lack.
 */
static double error_of(const struct unwatched_pool *pool, const struct witness_claim *claim,
		       enum measure measure)
{
	const struct scatter *all = &pool->all[measure], *own = &claim->own[measure];
	double excess = own->sum * UNSEEN_WATCHES / (double)pool->watches;
	double lack = own->sum > 0 ? MORE_THAN_SEEN * own->squares / own->sum : 0;

	return fmin((Z_95 * sqrt(scatter_variance(own, all)) + fmax(excess, lack)) / all->sum, 1);
}

/* An error as large as the figure stands for one that is not known. */
static uint64_t unknown_error(uint64_t figure)
{
	return MAX(figure, 1);
}

static void doubt(struct profile *profile, const struct unwatched_pool *pool,
		  const struct witness_claim *claim)
{
	struct profile_node *node = &profile->nodes.items[claim->node];
	enum measure for_count = measure_for_count(pool);
	struct profile_node errors = {
		.edge_error = part_of(pool->count, error_of(pool, claim, for_count)),
		.wait_error_ns = part_of(pool->time_ns, error_of(pool, claim, BY_TIME)),
	};

	if (pool->count && claim->own[for_count].sum == 0)
		errors.edge_error = unknown_error(node->calls);
	profile_node_add(node, &errors);
}

/* The node that its frame's callees hang under. */
static uint32_t home_of(const struct profile *profile, const struct unwatched_pool *pool)
{
	const struct profile_node *frame = &profile->nodes.items[pool->frame];

	return frame->flags & NODE_INNER ? frame->parent : pool->frame;
}

/* They stay with the frame, though an untraced callee may have made them. */
static void keep_unwitnessed(struct node_index *index, const struct unwatched_pool *pool)
{
	uint32_t node =
		node_index_get(index, home_of(index->profile, pool),
			       index->profile->nodes.items[pool->frame].function, FUNCTION_SUSPEND);

	deposit(index->profile, (struct wait){ .node = node,
					       .cause = WAIT_UNWATCHED,
					       .count = pool->count,
					       .time_ns = pool->time_ns });
	profile_node_add(&index->profile->nodes.items[node],
			 &(struct profile_node){ .edge_error = pool->count,
						 .wait_error_ns = pool->time_ns });
}

static bool has_waits(const struct unwatched_pool *pool)
{
	return pool->count || pool->time_ns;
}

static bool is_traced_frame(const struct profile *profile, const struct profile_node *node)
{
	return node->function >= FIRST_REAL_FUNCTION &&
	       !(profile->catalog->functions.items[node->function].flags &
		 (FUNCTION_SAMPLED | FUNCTION_UNMEASURED));
}

/* Waits that were recorded, but in no watch, may have had any number of unwatched fellows. */
static void doubt_the_passed_over(const struct witnesses *witnesses, struct profile *profile)
{
	CLEANUP(freep) bool *in_pool = xcalloc(profile->nodes.count, sizeof(*in_pool));

	ARRAY_FOREACH(pool, witnesses->pools)
		in_pool[home_of(profile, pool)] |= has_waits(pool);
	for (size_t i = 0; i < profile->nodes.count; i++) {
		struct profile_node *node = &profile->nodes.items[i];

		if (node->parent == NO_ID || !in_pool[node->parent] ||
		    is_traced_frame(profile, node))
			continue;
		in_pool[i] = true;
		if (node->function != FUNCTION_SUSPEND || node->flags & NODE_UNWATCHED)
			continue;
		node->flags |= NODE_UNWATCHED;
		node->edge_error = unknown_error(node->calls);
		node->wait_error_ns = node->self_ns;
	}
}

void witnesses_share(struct witnesses *witnesses, struct node_index *index)
{
	ARRAY_FOREACH(part, witnesses->parts.list) {
		const struct witness_claim *claim = &witnesses->claims.items[part->node];
		struct unwatched_pool *pool = &witnesses->pools.items[claim->pool];

		if (has_waits(pool))
			pay(index->profile, pool, claim->node, part);
	}
	ARRAY_FOREACH(pool, witnesses->pools) {
		end_watch(witnesses, pool);
		if (has_waits(pool) && !pool->watches)
			keep_unwitnessed(index, pool);
	}
	ARRAY_FOREACH(claim, witnesses->claims)
		doubt(index->profile, &witnesses->pools.items[claim->pool], claim);
	if (witnesses->pools.count)
		doubt_the_passed_over(witnesses, index->profile);
	witnesses_done(witnesses);
}

void witnesses_done(struct witnesses *witnesses)
{
	ARRAY_FREE(witnesses->pools);
	ARRAY_FREE(witnesses->claims);
	idmap_clear(&witnesses->pool_ids);
	idmap_clear(&witnesses->claim_ids);
	waits_done(&witnesses->parts);
}
