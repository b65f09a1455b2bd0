/* The estimator, on simulated programs whose true counts are known. */
#include "base/clock.h"
#include "base/random.h"
#include "program.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SEEDS 3
#define ALL MAX_THREADS
#define US ((double)NS_PER_US)
#define MS ((double)NS_PER_MS)

/* In percent of the counts that are not zero, over all the seeds. */
struct score {
	int within_5, within_10, within_20, inside, open;
	int per_request_within_10; /* over the count of function 0 */
	int scale;		   /* the mean estimate, against the truth */
	int error;		   /* the mean that is stated */
};

static struct score score_of(const struct program *program, double seconds, uint32_t thread)
{
	double sums[8] = { 0 }, called = 0;

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct outcome outcome = program_capture(program, seconds, seed);
		const struct simulated_count *counts = outcome.counts[thread];

		for (const struct simulated_count *count = counts; count < counts + ANCHOR;
		     count++) {
			double ratio = count->calls / count->truth, off = fabs(ratio - 1);

			if (count->truth == 0) {
				assert_true(count->calls == 0);
				continue;
			}
			called++;
			sums[0] += off <= 0.05;
			sums[1] += off <= 0.1;
			sums[2] += off <= 0.2;
			sums[3] += count_holds(count);
			sums[4] += count->is_open;
			sums[5] += fabs(ratio * counts->truth / counts->calls - 1) <= 0.1;
			sums[6] += ratio;
			sums[7] += fmin(hypot(count->above, count->scale_error) / count->calls, 1);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		sums[i] *= 100 / called;
	return (struct score){ (int)sums[0], (int)sums[1], (int)sums[2], (int)sums[3],
			       (int)sums[4], (int)sums[5], (int)sums[6], (int)sums[7] };
}

/*
 * Function 0 is called once, and the others from once to 300 times, each in a stretch of its own.
 * With @skipped below 3, every third one is left out.
 */
static struct request server_request(double length_ns, double chance, uint32_t skipped)
{
	struct request request = { .length_ns = length_ns, .stack = skipped };
	uint64_t random = skipped;

	request_add_calls(&request, 0, 1, 0, 0, 1);
	for (uint32_t i = 1; i < 100; i++) {
		double from_ns = length_ns * random_unit(&random);

		if (i % 3 != skipped)
			request_add_calls(
				&request, i, (size_t)(300 / pow(i, 1.2) / chance), from_ns,
				from_ns + (length_ns - from_ns) * random_unit(&random), chance);
	}
	return request;
}

/* Function 0 calls function 1 for each item. */
static struct request batch_of(size_t items, double item_ns)
{
	struct request request = { .length_ns = (double)items * item_ns };

	request_add_calls(&request, 0, 1, 0, 0, 1);
	request_add_calls(&request, 1, items, 1, request.length_ns, 1);
	return request;
}

static void expect_open(const struct program *program, uint32_t function, enum openness why,
			double least_share)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct simulated_count count =
			program_capture(program, 10, seed).counts[ALL][function];

		assert_true(count.is_open);
		assert_int_equal(count.openness, why);
		assert_true(count.calls <= count.truth);
		assert_true(count.calls >= least_share * count.truth);
	}
}

static void expect_good(const struct program *program, double seconds, uint32_t thread)
{
	struct score score = score_of(program, seconds, thread);

	assert_in_range(score.within_20, 90, 100);
	assert_in_range(score.inside, 93, 100);
	assert_int_equal(score.open, 0);
}

static void a_steady_server_is_counted_closely(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 3) } };
	struct score score = score_of(&program, 30, ALL);

	assert_in_range(score.within_5, 95, 100);
	assert_in_range(score.inside, 95, 100);
	assert_in_range(score.error, 1, 15);
	assert_int_equal(score.per_request_within_10, 100);
	expect_good(&program, 4, ALL);
}

static void calls_that_come_by_chance_are_counted_too(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 0.3, 3) } };

	expect_good(&program, 30, ALL);
	assert_in_range(score_of(&program, 5, ALL).inside, 93, 100);
}

static void callers_get_their_shares(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 3) } };
	struct simulated_count count = program_capture(&program, 10, 1).counts[ALL][1];

	assert_true(fabs(count.by_first_caller / count.calls - 0.25) < 0.02);
}

static void a_hit_that_costs_more_than_calibrated_biases_little(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 3) },
				   .true_hit_ns = 1.8 * SIMULATED_HIT_NS };

	assert_in_range(score_of(&program, 20, ALL).scale, 96, 104);
}

static void windows_in_which_the_machine_stalls_spoil_no_count(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 3) },
				   .stalled_share = 0.05 };

	expect_good(&program, 20, ALL);
}

static void threads_that_do_different_work_get_their_own_counts(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 0),
						 server_request(50 * US, 1, 1) },
				   .has_second_thread = true };

	expect_good(&program, 20, 0);
	expect_good(&program, 20, 1);
}

static void phases_are_weighted_by_their_time(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 0),
						 server_request(50 * US, 1, 1) },
				   .has_second_thread = true,
				   .phase_ns = { 2330 * MS, 3710 * MS } };

	expect_good(&program, 20, 0);
	expect_good(&program, 20, 1);
}

static void phases_with_the_same_stacks_weigh_the_same_however_dense(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { batch_of(20, 2000), batch_of(200, 200) },
				   .phase_ns = { 1000 * MS } };

	expect_good(&program, 25, ALL);
}

static void requests_of_changing_size_do_not_multiply_their_items(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { batch_of(20, 1000), batch_of(200, 1000) },
				   .phase_ns = { 1000 * MS } };
	struct score score = score_of(&program, 25, ALL);

	assert_in_range(score.inside, 90, 100);
	assert_in_range(score.scale, 70, 130);
}

static void a_phase_too_dense_to_time_leaves_the_count_open(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { batch_of(40, 5000), batch_of(20000, 10) },
				   .phase_ns = { 1000 * MS } };

	expect_open(&program, 1, OPEN_BURSTS, 0.005);
}

static void a_rate_that_changes_after_a_settlement_is_not_kept(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { batch_of(2, 20000), batch_of(200, 200) },
				   .phase_ns = { 28000 * MS } };

	assert_int_equal(score_of(&program, 30, ALL).inside, 100);
}

static void a_brief_phase_does_not_borrow_the_rate_of_what_its_samples_show(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 3), batch_of(0, 0) },
				   .phase_ns = { 5000 * MS } };

	program.requests[1].length_ns = 30 * US;
	program.requests[1].shown = 99;
	request_add_calls(&program.requests[1], 99, 1500, 0, 30 * US, 1);
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct simulated_count count = program_capture(&program, 5.3, seed).counts[ALL][99];

		assert_true(count_holds(&count));
	}
}

static struct request request_with_burst(size_t calls)
{
	struct request request = { .length_ns = 1500 * US };

	request_add_calls(&request, 0, 50, 0, 1490 * US, 1);
	request_add_calls(&request, 1, 5000, 0, 1490 * US, 1);
	request_add_calls(&request, 2, calls, 1490 * US, 1500 * US, 1);
	return request;
}

static void bursts_that_fit_in_a_window_are_counted(void **state)
{
	CLEANUP(program_done) struct program program = { .requests = { request_with_burst(300) } };

	expect_good(&program, 10, ALL);
}

static void longer_bursts_leave_the_count_open(void **state)
{
	CLEANUP(program_done) struct program program = { .requests = { request_with_burst(5000) } };

	expect_open(&program, 2, OPEN_BURSTS, 0.1);
	program.stalled_share = 0.1;
	expect_open(&program, 2, OPEN_BURSTS, 0.02);
	assert_in_range(score_of(&program, 10, ALL).inside, 100, 100);
}

static void a_spin_is_left_open_and_its_neighbours_are_counted(void **state)
{
	CLEANUP(program_done) struct program program = { .requests = { batch_of(1, 45 * US) } };
	struct simulated_count neighbour;

	ARRAY_PUSH(program.requests[0].calls, (struct simulated_call){ 2, 0, 20 * US, 1, 20 * US });
	expect_open(&program, 2, OPEN_OUT_OF_STEP, 0.001);
	neighbour = program_capture(&program, 10, 1).counts[ALL][1];
	assert_true(!neighbour.is_open && fabs(neighbour.calls / neighbour.truth - 1) < 0.1);
}

static struct request hot_request(size_t calls, bool has_anchor)
{
	struct request request = { .length_ns = 20.0 * (double)calls };

	request_add_calls(&request, 0, calls, 0, request.length_ns, 1);
	request_add_calls(&request, ANCHOR, has_anchor, 0, 0, 1);
	return request;
}

static void a_counted_function_anchors_one_that_cannot_be_timed(void **state)
{
	CLEANUP(program_done) struct program program = { .requests = { hot_request(500, true) } };

	expect_good(&program, 10, ALL);
}

static void a_count_is_open_where_nothing_ties_it_to_a_time(void **state)
{
	CLEANUP(program_done) struct program alone = { .requests = { hot_request(500, false) } };
	CLEANUP(program_done) struct program seldom = { .requests = { hot_request(50000, true) } };

	expect_open(&alone, 0, OPEN_TOO_HOT, 0.01);
	expect_open(&seldom, 0, OPEN_TOO_HOT, 0.01);
	alone.timer_ns = 50 * US;
	expect_open(&alone, 0, OPEN_TOO_HOT, 0.01);
}

static void a_count_is_open_if_its_probe_makes_threads_queue_for_a_lock(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { hot_request(500, false) },
				   .lock_gap_ns = 100 * US,
				   .waits_for_each_hit = 0.3 };

	expect_open(&program, 0, OPEN_CONTENDED, 0.005);
}

static void a_programs_own_waits_for_a_lock_leave_its_counts_bounded(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 3) },
				   .lock_gap_ns = 20 * US };

	expect_good(&program, 10, ALL);
}

static void functions_that_are_called_equally_often_get_one_count(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 3) },
				   .ties = { [102] = 1, [103] = 1 } };
	struct outcome outcome;

	request_add_calls(&program.requests[0], 100, 7, 0, 20 * US, 1);
	request_add_calls(&program.requests[0], 101, 7, US, 21 * US, 1);
	request_add_calls(&program.requests[0], 102, 40, 0, 20 * US, 0.5);
	request_add_calls(&program.requests[0], 103, 40, US, 21 * US, 0.5);
	outcome = program_capture(&program, 10, 1);
	for (size_t i = 100; i < 104; i += 2) {
		assert_true(outcome.counts[ALL][i].calls > 0);
		assert_true(fabs(outcome.counts[ALL][i].calls - outcome.counts[ALL][i + 1].calls) <
			    1);
	}
}

static void the_function_with_the_most_time_is_among_the_first_to_be_counted(void **state)
{
	CLEANUP(program_done)
	struct program program = { .requests = { server_request(30 * US, 1, 3) }, .longest = 99 };

	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		assert_true(program_capture(&program, 0.3, seed).counts[ALL][99].calls > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_steady_server_is_counted_closely),
		cmocka_unit_test(calls_that_come_by_chance_are_counted_too),
		cmocka_unit_test(callers_get_their_shares),
		cmocka_unit_test(a_hit_that_costs_more_than_calibrated_biases_little),
		cmocka_unit_test(windows_in_which_the_machine_stalls_spoil_no_count),
		cmocka_unit_test(threads_that_do_different_work_get_their_own_counts),
		cmocka_unit_test(phases_are_weighted_by_their_time),
		cmocka_unit_test(phases_with_the_same_stacks_weigh_the_same_however_dense),
		cmocka_unit_test(requests_of_changing_size_do_not_multiply_their_items),
		cmocka_unit_test(a_phase_too_dense_to_time_leaves_the_count_open),
		cmocka_unit_test(a_rate_that_changes_after_a_settlement_is_not_kept),
		cmocka_unit_test(a_brief_phase_does_not_borrow_the_rate_of_what_its_samples_show),
		cmocka_unit_test(bursts_that_fit_in_a_window_are_counted),
		cmocka_unit_test(longer_bursts_leave_the_count_open),
		cmocka_unit_test(a_spin_is_left_open_and_its_neighbours_are_counted),
		cmocka_unit_test(a_counted_function_anchors_one_that_cannot_be_timed),
		cmocka_unit_test(a_count_is_open_where_nothing_ties_it_to_a_time),
		cmocka_unit_test(a_count_is_open_if_its_probe_makes_threads_queue_for_a_lock),
		cmocka_unit_test(a_programs_own_waits_for_a_lock_leave_its_counts_bounded),
		cmocka_unit_test(functions_that_are_called_equally_often_get_one_count),
		cmocka_unit_test(the_function_with_the_most_time_is_among_the_first_to_be_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
