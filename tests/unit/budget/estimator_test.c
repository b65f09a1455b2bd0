/* The estimator, on simulated programs whose true counts are known. */
#include "base/clock.h"
#include "base/random.h"
#include "budget/estimator.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define FUNCTIONS 120
#define THREADS 2
#define HIT_NS 1500
#define TICK_NS (100 * NS_PER_MS)
#define HALF_HITS 300
#define MAX_WINDOW_NS 4e7

struct program {
	int threads;
	/* Calls a second of own time. Work 0 and 1 look different in samples. */
	double (*rate)(int work, int function);
	int (*work_at)(int thread, int tick);
	double anchor_rate;	/* of a counted function, for each second of own time */
	bool anchor_is_a_timer; /* or of any time */
};

struct outcome {
	double truth[THREADS][FUNCTIONS], calls[THREADS][FUNCTIONS], error[THREADS][FUNCTIONS];
	double by_first_caller[FUNCTIONS];
	bool unbounded[FUNCTIONS];
};

static uint64_t seed;
static uint32_t true_hit_ns = 1650; /* the calibration is off */

static double stalled_share;   /* of the halves of windows, in which the machine stops for 3 ms */
static int halves_until_stall; /* after which it stops once, for 30 ms; 0 for never */

static uint32_t poisson(double mean)
{
	double left = mean + log(1 - random_unit(&seed));
	uint32_t count = 0;

	while (left > 0) {
		left += log(1 - random_unit(&seed));
		count++;
	}
	return count;
}

static void run_half(struct estimator *estimator, const struct program *program,
		     const struct group *group, int tick, bool is_second)
{
	double hits_per_ns = 0, wall_ns;

	for (int thread = 0; thread < program->threads; thread++) {
		double rate = 0;

		for (uint32_t i = 0; i < group->count; i++)
			rate += program->rate(program->work_at(thread, tick), group->members[i]) /
				1e9;
		hits_per_ns += rate / (1 + rate * true_hit_ns);
	}
	wall_ns = fmin(HALF_HITS / fmax(hits_per_ns, 1e-12), MAX_WINDOW_NS / 2);
	for (int thread = 0; thread < program->threads; thread++) {
		int work = program->work_at(thread, tick);
		struct window_hits hits[2 * MAX_GROUP];
		struct window_half half = {
			.tid = thread, .is_second = is_second, .cost_factor = 1, .hits = hits
		};
		double load = 0, own_ns;

		for (uint32_t i = 0; i < group->count; i++)
			load += program->rate(work, group->members[i]) / 1e9 * true_hit_ns;
		own_ns = wall_ns / (1 + load);
		half.running_ns = (uint64_t)own_ns;
		/* Caller 0 makes a quarter of the calls, and caller 1 the rest. */
		for (uint32_t i = 0; i < 2 * group->count; i++) {
			uint32_t function = group->members[i / 2];
			uint32_t count = poisson(program->rate(work, function) * own_ns / 1e9 *
						 (i % 2 ? 0.75 : 0.25));

			half.running_ns += count * true_hit_ns;
			if (count)
				hits[half.hit_count++] =
					(struct window_hits){ function, i % 2, count };
		}
		if (stalled_share > 0 && random_unit(&seed) < stalled_share)
			half.running_ns += 3 * NS_PER_MS;
		if (halves_until_stall && wall_ns < NS_PER_MS && !--halves_until_stall)
			half.running_ns += 30 * NS_PER_MS;
		half.anchor_hits = poisson(program->anchor_rate / 1e9 *
					   (program->anchor_is_a_timer ? wall_ns : own_ns));
		estimator_add_half(estimator, &half);
	}
}

static void run_tick(struct estimator *estimator, const struct program *program, int tick,
		     struct outcome *outcome)
{
	for (int window = 0; window < 2; window++) {
		struct group group = estimator_choose(estimator);

		for (int half = 0; group.count && half < 2; half++)
			run_half(estimator, program, &group, tick, half);
	}
	for (int thread = 0; thread < program->threads; thread++) {
		int work = program->work_at(thread, tick);
		struct progress progress = { .tid = thread,
					     .start_ns = 1 + tick * TICK_NS,
					     .end_ns = 1 + (tick + 1) * TICK_NS,
					     .own_ns = TICK_NS,
					     .anchor_hits = (uint64_t)(program->anchor_rate *
								       TICK_NS / 1e9) };

		for (int sample = 0; sample < 60; sample++) {
			uint32_t stack[] = { 1000, 1001 + work,
					     1010 + (uint32_t)(8 * random_unit(&seed)) };

			estimator_add_sample(estimator, thread, stack, ARRAY_SIZE(stack));
		}
		for (int i = 0; i < FUNCTIONS; i++)
			outcome->truth[thread][i] += program->rate(work, i) * TICK_NS / 1e9;
		estimator_add_progress(estimator, &progress);
	}
}

static void take(void *context, const struct estimate *estimate)
{
	struct outcome *outcome = context;

	outcome->calls[estimate->tid][estimate->function] += estimate->calls;
	outcome->error[estimate->tid][estimate->function] += estimate->count_error;
	outcome->by_first_caller[estimate->function] += estimate->caller ? 0 : estimate->calls;
	outcome->unbounded[estimate->function] |= estimate->unbounded;
}

static struct outcome simulate(const struct program *program)
{
	CLEANUP(estimator_freep) struct estimator *estimator = estimator_new(7);
	struct outcome outcome = { 0 };

	seed = 11;
	for (int i = 0; i < FUNCTIONS; i++) {
		if (program->rate(0, i) + program->rate(1, i) > 0)
			estimator_include(estimator, i, HIT_NS, 1);
	}
	for (int tick = 0; tick < 202; tick++) {
		/* What follows a settlement may be too short for a fit of its own. */
		if (tick == 200)
			estimator_settle(estimator, (struct estimate_sink){ take, &outcome });
		run_tick(estimator, program, tick, &outcome);
	}
	estimator_settle(estimator, (struct estimate_sink){ take, &outcome });
	return outcome;
}

/* Of the functions that @thread calls, how many in a hundred are close, and inside their interval.
 */
static void expect_good(const struct outcome *outcome, int thread)
{
	int called = 0, close = 0, inside = 0;

	for (int i = 0; i < FUNCTIONS; i++) {
		double truth = outcome->truth[thread][i],
		       off = fabs(outcome->calls[thread][i] - truth);

		assert_false(outcome->unbounded[i]);
		if (truth == 0) {
			assert_true(outcome->calls[thread][i] == 0);
			continue;
		}
		called++;
		close += off <= 0.2 * truth;
		inside += off <= outcome->error[thread][i];
	}
	assert_in_range(100 * close / MAX(called, 1), 85, 100);
	assert_in_range(100 * inside / MAX(called, 1), 90, 100);
}

static double spread_rates(int work, int function)
{
	(void)work;
	return 2e7 * pow(10, -function / 40.0);
}

/* Every third function belongs to one work, to the other, or to both at different rates. */
static double two_mixes(int work, int function)
{
	if (function % 3 == work)
		return 0;
	return spread_rates(work, function) / (function % 3 == 2 && work ? 8 : 1);
}

static double one_hot_function(int work, int function)
{
	(void)work;
	return function ? 0 : 5e7;
}

static int always_the_same(int thread, int tick)
{
	(void)tick;
	return thread;
}

static int in_phases(int thread, int tick)
{
	return tick / (23 + 14 * thread) % 2;
}

static void ratios_carry_the_scale_over_three_decades(void **state)
{
	struct outcome outcome =
		simulate(&(struct program){ 1, spread_rates, always_the_same, 0, false });

	(void)state;
	expect_good(&outcome, 0);
	assert_true(fabs(outcome.by_first_caller[10] / outcome.calls[0][10] - 0.25) < 0.06);
}

static void a_hit_that_costs_more_than_calibrated_biases_nothing(void **state)
{
	uint32_t usual_ns = true_hit_ns;
	struct outcome outcome;
	double mean = 0;

	true_hit_ns = 9 * HIT_NS / 5;
	outcome = simulate(&(struct program){ 1, spread_rates, always_the_same, 0, false });
	true_hit_ns = usual_ns;
	for (int i = 0; i < FUNCTIONS; i++)
		mean += outcome.calls[0][i] / outcome.truth[0][i] / FUNCTIONS;
	assert_true(fabs(mean - 1) < 0.04);
}

static double only_hot_rates(int work, int function)
{
	(void)work;
	return 2e7 * pow(10, -function / 70.0);
}

static void hot_windows_in_which_the_machine_stalls_do_not_set_the_scale(void **state)
{
	struct outcome outcome;
	double mean = 0;

	stalled_share = 0.05;
	outcome = simulate(&(struct program){ 1, only_hot_rates, always_the_same, 0, false });
	stalled_share = 0;
	for (int i = 0; i < FUNCTIONS; i++)
		mean += outcome.calls[0][i] / outcome.truth[0][i] / FUNCTIONS;
	assert_in_range((int)(100 * mean), 75, 125);
}

static double nested_rates(int work, int function)
{
	(void)work;
	return function < 3 ? 1e8 / pow(20, function) : 0;
}

static void one_stall_in_a_hot_window_spoils_no_count(void **state)
{
	for (int half = 20; half < 220; half += 25) {
		struct outcome outcome;

		halves_until_stall = half;
		outcome = simulate(&(struct program){ 1, nested_rates, always_the_same, 0, false });
		assert_int_equal(halves_until_stall, 0);
		expect_good(&outcome, 0);
		assert_true(outcome.error[0][0] < 0.3 * outcome.calls[0][0]);
	}
}

static void threads_that_do_different_work_get_their_own_counts(void **state)
{
	struct outcome outcome =
		simulate(&(struct program){ 2, two_mixes, always_the_same, 0, false });

	(void)state;
	expect_good(&outcome, 0);
	expect_good(&outcome, 1);
}

static void phases_are_weighted_by_their_time(void **state)
{
	struct outcome outcome = simulate(&(struct program){ 2, two_mixes, in_phases, 0, false });

	(void)state;
	expect_good(&outcome, 0);
	expect_good(&outcome, 1);
}

static void a_counted_function_anchors_one_that_cannot_be_timed(void **state)
{
	struct outcome outcome =
		simulate(&(struct program){ 1, one_hot_function, always_the_same, 8000, false });

	(void)state;
	assert_false(outcome.unbounded[0]);
	assert_true(fabs(outcome.calls[0][0] / outcome.truth[0][0] - 1) < 0.4);
	assert_true(fabs(outcome.calls[0][0] - outcome.truth[0][0]) < outcome.error[0][0]);
}

static void an_anchor_that_no_window_saw_ties_nothing(void **state)
{
	assert_true(simulate(&(struct program){ 1, one_hot_function, always_the_same, 1, false })
			    .unbounded[0]);
}

static void no_count_is_given_where_nothing_ties_it_to_a_time(void **state)
{
	(void)state;
	assert_true(simulate(&(struct program){ 1, one_hot_function, always_the_same, 0, false })
			    .unbounded[0]);
	assert_true(simulate(&(struct program){ 1, one_hot_function, always_the_same, 1000, true })
			    .unbounded[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ratios_carry_the_scale_over_three_decades),
		cmocka_unit_test(threads_that_do_different_work_get_their_own_counts),
		cmocka_unit_test(a_hit_that_costs_more_than_calibrated_biases_nothing),
		cmocka_unit_test(hot_windows_in_which_the_machine_stalls_do_not_set_the_scale),
		cmocka_unit_test(one_stall_in_a_hot_window_spoils_no_count),
		cmocka_unit_test(an_anchor_that_no_window_saw_ties_nothing),
		cmocka_unit_test(phases_are_weighted_by_their_time),
		cmocka_unit_test(a_counted_function_anchors_one_that_cannot_be_timed),
		cmocka_unit_test(no_count_is_given_where_nothing_ties_it_to_a_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
