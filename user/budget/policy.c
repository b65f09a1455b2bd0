#include "budget/policy.h"

#include "base/clock.h"

#include <math.h>

/*
 * The part of the allowance for probes that are always on, once it has to be shared. Their hits are
 * rare and find the caches cold, so they cost a few times what they are charged.
 */
#define SHARE_WHEN_SHARING 0.1
/* Samples and windows cost little in a target that hardly runs. */
#define MORE_WHEN_IDLE 0.7
#define BUSY_CORES 0.15

/* The slack is how long a function that turns hot can hold the target up. */
#define MAX_SLACK_NS (12.0 * NS_PER_MS)
#define SLACK_WHEN_SHARING_NS (3.0 * NS_PER_MS)
#define SLACK_AFTER_DEMOTION_NS (0.4 * NS_PER_MS)

/* Demote down to this part of the limit, and promote up to less, so that levels do not flap. */
#define FILL_AFTER_DEMOTION 0.7
#define FILL_AFTER_PROMOTION 0.5
/* The most of the limit that one function is given. */
#define MAX_COUNTED_PART (1.0 / 10)
#define MAX_TRACED_PART (1.0 / 25)

/* Less than this says nothing against a function that was caught in another's burst. */
#define LEAST_BLAMED_CALLS 3
#define LEAST_BLAMED_PART 0.25 /* of the mean */
/* The cheap tail of a burst may be harmless on its own. If it is not, the alarm comes again. */
#define LEFT_FOR_NEXT_ROUND 0.15
/* Probes that add less to the time have crept over their limit, and not met a hot function. */
#define MAX_CREEPING_LOAD 0.05
#define FEW_CALLS 30
#define LONG_BURST_NS (20.0 * NS_PER_MS)
#define FIRST_BACKOFF_NS (2 * NS_PER_S)
#define MAX_BACKOFF_DOUBLINGS 8
#define RECENT_NS (1.0 * NS_PER_S)

#define WATCH_NS (130 * NS_PER_MS) /* many a daemon wakes ten times a second */
#define LEAST_WATCH_NS (10 * NS_PER_MS)

typedef ARRAY(struct subject *) subject_array;

static double limit_of(const struct policy *policy, double allowance)
{
	double idleness = fmax(1 - policy->busy_cores / BUSY_CORES, 0);

	if (!policy->sharing)
		return allowance;
	return (SHARE_WHEN_SHARING + MORE_WHEN_IDLE * idleness) * allowance;
}

static double full_slack_ns(const struct policy *policy, double allowance)
{
	return policy->sharing ? SLACK_WHEN_SHARING_NS : fmin(allowance * NS_PER_S, MAX_SLACK_NS);
}

struct policy policy_new(double allowance, uint64_t credit_ns)
{
	struct policy policy = { .on_credit = credit_ns > 0 };

	policy.slack_ns = full_slack_ns(&policy, allowance) + (double)credit_ns;
	return policy;
}

void policy_done(struct policy *policy)
{
	ARRAY_FREE(policy->subjects);
	idmap_clear(&policy->subject_ids);
}

struct subject *policy_find(const struct policy *policy, uint32_t id)
{
	uint32_t index = idmap_get(&policy->subject_ids, id);

	return index == NO_ID ? NULL : &policy->subjects.items[index];
}

struct subject *policy_add(struct policy *policy, struct subject subject)
{
	idmap_set(&policy->subject_ids, subject.id, policy->subjects.count);
	return ARRAY_PUSH(policy->subjects, subject);
}

void policy_observe(struct policy *policy, struct subject *subject, uint64_t calls,
		    uint64_t cost_ns)
{
	subject->burst_calls += (double)calls;
	subject->burst_ns += (double)cost_ns;
	subject->recent_calls += (double)calls;
	subject->recent_ns += (double)cost_ns;
	policy->watched_ns += (double)calls * subject->traced_ns;
	policy->slack_ns -= (double)cost_ns;
}

static void end_burst(struct policy *policy)
{
	ARRAY_FOREACH(subject, policy->subjects)
		subject->burst_calls = subject->burst_ns = 0;
	policy->burst_elapsed_ns = 0;
}

static void set_level(struct subject *subject, enum level level)
{
	subject->level = level;
	subject->changed = true;
}

/* Returns what its calls in the burst would have cost at its new level. */
static double demote(struct policy *policy, struct subject *subject, double affordable_ns)
{
	double counted_ns = subject->burst_calls * subject->counted_ns;
	uint32_t doublings = MIN(subject->demotions, MAX_BACKOFF_DOUBLINGS);

	subject->demotions++;
	subject->raise_after_ns = policy->time_ns + (FIRST_BACKOFF_NS << doublings);
	subject->estimated_rate = -1;
	subject->recent_ns = 0;
	if (subject->needs_returns)
		set_level(subject, LEVEL_NONE);
	else if (subject->level == LEVEL_TRACED && counted_ns <= affordable_ns)
		set_level(subject, LEVEL_COUNTED);
	else
		set_level(subject, LEVEL_ESTIMATED);
	return subject->level == LEVEL_COUNTED ? counted_ns : 0;
}

static int compare_by_burst(const void *left, const void *right)
{
	return COMPARE((*(struct subject *const *)right)->burst_ns,
		       (*(struct subject *const *)left)->burst_ns);
}

/* Windows would never see such functions, so they give up their times, but not their counts. */
static bool stop_tracing_the_rare(struct policy *policy, const subject_array *costly,
				  double cost_ns, double enough_ns)
{
	bool any = false;

	ARRAY_FOREACH(item, *costly) {
		struct subject *subject = *item;

		if (cost_ns <= enough_ns || (subject->burst_calls >= FEW_CALLS && !any))
			break;
		if (subject->level != LEVEL_TRACED || subject->needs_returns ||
		    subject->burst_calls >= FEW_CALLS)
			continue;
		cost_ns -= subject->burst_ns;
		cost_ns += demote(policy, subject, INFINITY);
		any = true;
	}
	return any;
}

static void demote_costliest(struct policy *policy, double allowance)
{
	subject_array costly = { 0 };
	double cost_ns = 0, own_ns, goal_ns, enough_ns, least_blamed_ns;
	bool is_creeping;

	ARRAY_FOREACH(subject, policy->subjects) {
		if (subject->level >= LEVEL_COUNTED && subject->burst_ns > 0) {
			ARRAY_PUSH(costly, subject);
			cost_ns += subject->burst_ns;
		}
	}
	ARRAY_SORT(costly, compare_by_burst);
	/* Probes slow a target down, so its calls stand for less of its work than the time says. */
	own_ns = fmax(policy->burst_elapsed_ns - cost_ns, policy->burst_elapsed_ns / 20);
	policy->sharing |= costly.count > 0;
	goal_ns = FILL_AFTER_DEMOTION * limit_of(policy, allowance) * own_ns;
	least_blamed_ns = LEAST_BLAMED_PART * cost_ns / (double)MAX(costly.count, 1);
	enough_ns = fmax(goal_ns, LEFT_FOR_NEXT_ROUND * cost_ns);
	is_creeping = cost_ns < MAX_CREEPING_LOAD * policy->burst_elapsed_ns;
	if (is_creeping && stop_tracing_the_rare(policy, &costly, cost_ns, enough_ns))
		enough_ns = INFINITY;
	for (size_t i = 0; i < costly.count && cost_ns > enough_ns; i++) {
		struct subject *subject = costly.items[i];

		if (subject->burst_ns < least_blamed_ns)
			break;
		/* So few calls in so long a time are no part of what turned hot. */
		if (i > 0 && subject->burst_calls < FEW_CALLS &&
		    (is_creeping || policy->burst_elapsed_ns > LONG_BURST_NS))
			continue;
		if (i > 0 && subject->burst_ns < LEAST_BLAMED_CALLS * subject->traced_ns &&
		    subject->burst_calls < LEAST_BLAMED_CALLS)
			continue;
		cost_ns -= subject->burst_ns;
		cost_ns += demote(policy, subject, MAX_COUNTED_PART * goal_ns);
	}
	ARRAY_FREE(costly);
}

void policy_review(struct policy *policy, uint64_t elapsed_ns, double allowance)
{
	double decay = exp(-(double)elapsed_ns / RECENT_NS);
	double full_ns = full_slack_ns(policy, allowance);

	policy->time_ns += elapsed_ns;
	policy->burst_elapsed_ns += (double)elapsed_ns;
	policy->slack_ns += limit_of(policy, allowance) * (double)elapsed_ns;
	if (policy->slack_ns <= 0) {
		demote_costliest(policy, allowance);
		policy->slack_ns = SLACK_AFTER_DEMOTION_NS;
		end_burst(policy);
	} else if (policy->slack_ns >= full_ns) {
		if (!policy->on_credit)
			policy->slack_ns = full_ns;
		end_burst(policy);
	}
	policy->on_credit &= policy->slack_ns >= full_ns;
	ARRAY_FOREACH(subject, policy->subjects) {
		subject->recent_calls *= decay;
		subject->recent_ns *= decay;
	}
}

/* What it would cost for each nanosecond, a level higher. Infinite if it is to stay. */
static double cost_if_raised(const struct policy *policy, const struct subject *subject,
			     double limit)
{
	double observed_ns = RECENT_NS * -expm1(-(double)(policy->time_ns + 1) / RECENT_NS);
	double cost;

	if (subject->level >= subject->best_level || policy->time_ns < subject->raise_after_ns)
		return INFINITY;
	if (subject->level == LEVEL_COUNTED) {
		cost = subject->recent_calls / observed_ns * subject->traced_ns;
		return cost <= MAX_TRACED_PART * limit ? cost : INFINITY;
	}
	if (subject->level != LEVEL_ESTIMATED || subject->estimated_rate < 0)
		return INFINITY;
	cost = subject->estimated_rate * policy->busy_cores * subject->counted_ns;
	return cost <= MAX_COUNTED_PART * limit ? cost : INFINITY;
}

/* An exact count for many is worth more than measured times for a few. Returns the cost saved. */
static double stop_tracing_the_frequent(struct policy *policy, double limit)
{
	double saved = 0;

	ARRAY_FOREACH(subject, policy->subjects) {
		double counted_ns = subject->recent_calls * subject->counted_ns;

		if (subject->level != LEVEL_TRACED || subject->needs_returns ||
		    subject->recent_ns <= 2 * MAX_TRACED_PART * limit * RECENT_NS)
			continue;
		saved += (subject->recent_ns - counted_ns) / RECENT_NS;
		subject->recent_ns = counted_ns;
		set_level(subject, LEVEL_COUNTED);
	}
	return saved;
}

void policy_raise(struct policy *policy, double allowance, size_t limit)
{
	double share = limit_of(policy, allowance), room = FILL_AFTER_PROMOTION * share;

	ARRAY_FOREACH(subject, policy->subjects)
		room -= subject->recent_ns / RECENT_NS;
	if (room < MAX_COUNTED_PART * share)
		room += stop_tracing_the_frequent(policy, share);
	while (limit--) {
		struct subject *cheapest = NULL;
		double least = room;

		ARRAY_FOREACH(subject, policy->subjects) {
			double cost = cost_if_raised(policy, subject, share);

			if (cost < least) {
				least = cost;
				cheapest = subject;
			}
		}
		if (!cheapest)
			return;
		room -= least;
		cheapest->recent_ns = least * RECENT_NS;
		if (cheapest->level == LEVEL_ESTIMATED)
			cheapest->recent_calls = least * RECENT_NS / cheapest->counted_ns;
		cheapest->raise_after_ns = policy->time_ns + FIRST_BACKOFF_NS;
		set_level(cheapest, cheapest->level + 1);
	}
}

void policy_spend_credit(struct policy *policy, uint64_t cost_ns)
{
	if (!policy->on_credit)
		return;
	policy->on_credit = policy->slack_ns - (double)cost_ns > MAX_SLACK_NS;
	policy->slack_ns = policy->on_credit ? policy->slack_ns - (double)cost_ns
					     : fmin(policy->slack_ns, MAX_SLACK_NS);
}

void policy_start_sharing(struct policy *policy)
{
	policy->sharing = true;
	policy->slack_ns = fmin(policy->slack_ns, SLACK_AFTER_DEMOTION_NS);
}

void policy_begin_watch(struct policy *policy)
{
	policy->watched_ns = 0;
}

enum verdict policy_judge_survey(const struct policy *policy, uint64_t since_first_ns,
				 uint64_t since_last_ns, double allowance)
{
	double observed_ns = fmin((double)since_first_ns, RECENT_NS / 2), cost_ns = 0;
	double limit = FILL_AFTER_DEMOTION * allowance;

	if (since_first_ns < WATCH_NS || since_last_ns < LEAST_WATCH_NS)
		return VERDICT_OPEN;
	ARRAY_FOREACH(subject, policy->subjects)
		cost_ns += subject->recent_calls * subject->traced_ns;
	if (policy->sharing || cost_ns > limit * observed_ns)
		return VERDICT_MUST_SHARE;
	/* The calls that do not fit may be in the library that was armed last. */
	if (since_last_ns < WATCH_NS)
		return VERDICT_OPEN;
	return policy->watched_ns > limit * (double)since_last_ns ? VERDICT_MUST_SHARE
								  : VERDICT_ALL_FITS;
}
