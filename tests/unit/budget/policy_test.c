/* The ledger and the policy, on simulated loads. */
#include "base/clock.h"
#include "budget/ledger.h"
#include "budget/policy.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNTED_NS 1500
#define TRACED_NS 6500
#define STEP_NS (100 * NS_PER_US)
#define REVIEW_NS (100 * NS_PER_MS)
#define MAX_FUNCTIONS 300

/* One thread, which its probes slow down, and a governor that its alarm wakes. */
struct simulation {
	struct policy policy;
	double allowance;
	double rates[MAX_FUNCTIONS]; /* calls a second of its own time */
	double owed[MAX_FUNCTIONS];  /* fractions of calls */
	uint64_t unreviewed_ns, time_ns;
	double cost_ns, stall_ns, longest_stall_ns;
};

static double call_cost_ns(const struct subject *subject)
{
	if (subject->level < LEVEL_COUNTED)
		return 0;
	return subject->level == LEVEL_TRACED ? TRACED_NS : COUNTED_NS;
}

static void start(struct simulation *run, size_t count, double busy_cores, uint64_t credit_ns)
{
	struct ledger ledger = ledger_new(0.05, busy_cores);

	run->allowance = ledger_allowance(&ledger);
	run->policy = policy_new(run->allowance, credit_ns);
	run->policy.busy_cores = busy_cores;
	for (uint32_t id = 0; id < count; id++)
		policy_add(&run->policy, (struct subject){ .id = id,
							   .level = LEVEL_TRACED,
							   .best_level = LEVEL_TRACED,
							   .counted_ns = COUNTED_NS,
							   .traced_ns = TRACED_NS });
}

static void step(struct simulation *run)
{
	double load = 0, own_ns;

	ARRAY_FOREACH(subject, run->policy.subjects)
		load += run->rates[subject->id] * call_cost_ns(subject) / NS_PER_S;
	own_ns = STEP_NS / (1 + load);
	run->stall_ns = load > 1 ? run->stall_ns + STEP_NS : 0;
	run->longest_stall_ns = fmax(run->longest_stall_ns, run->stall_ns);
	ARRAY_FOREACH(subject, run->policy.subjects) {
		double *owed = &run->owed[subject->id], calls;

		*owed = modf(*owed + run->rates[subject->id] * own_ns / NS_PER_S, &calls);
		run->cost_ns += calls * call_cost_ns(subject);
		if (subject->level >= LEVEL_COUNTED)
			policy_observe(&run->policy, subject, (uint64_t)calls,
				       (uint64_t)(calls * call_cost_ns(subject)));
		else
			subject->estimated_rate = run->rates[subject->id] / NS_PER_S;
	}
	run->time_ns += STEP_NS;
	run->unreviewed_ns += STEP_NS;
	if (run->policy.slack_ns < 0 || run->unreviewed_ns >= REVIEW_NS) {
		policy_review(&run->policy, run->unreviewed_ns, run->allowance);
		run->unreviewed_ns = 0;
	}
	if (run->policy.sharing && run->time_ns % NS_PER_S == 0)
		policy_raise(&run->policy, run->allowance, 16);
}

/* Returns the share of the time that went on probes. */
static double run_for(struct simulation *run, int seconds)
{
	run->cost_ns = 0;
	for (uint64_t i = 0; i < seconds * NS_PER_S / STEP_NS; i++)
		step(run);
	return run->cost_ns / seconds / NS_PER_S;
}

static enum level level_of(const struct simulation *run, uint32_t id)
{
	return policy_find(&run->policy, id)->level;
}

static void an_idle_daemon_stays_traced(void **state)
{
	struct simulation run = { 0 };

	(void)state;
	start(&run, 100, 0, 0);
	for (int i = 0; i < 100; i++)
		run.rates[i] = 10;
	assert_true(run_for(&run, 3) < 0.01);
	assert_false(run.policy.sharing);
	policy_done(&run.policy);
}

static void a_busy_program_keeps_its_rare_functions_and_its_budget(void **state)
{
	struct simulation run = { 0 };

	(void)state;
	start(&run, 200, 1, 0);
	for (int i = 0; i < 200; i++)
		run.rates[i] = 2e7 * pow(10, -i / 25.0);
	run_for(&run, 1);
	for (int second = 0; second < 4; second++)
		assert_true(run_for(&run, 1) < 0.015);
	assert_int_equal(level_of(&run, 0), LEVEL_ESTIMATED);
	assert_int_equal(level_of(&run, 135), LEVEL_COUNTED);
	assert_int_equal(level_of(&run, 180), LEVEL_TRACED);
	policy_done(&run.policy);
}

static void rare_functions_that_add_up_keep_their_counts(void **state)
{
	struct simulation run = { 0 };

	start(&run, 60, 0, 0);
	for (int i = 0; i < 60; i++)
		run.rates[i] = 50 + i / 10.0;
	run_for(&run, 4);
	assert_true(run_for(&run, 1) < 0.01);
	for (int i = 0; i < 60; i++)
		assert_true(level_of(&run, i) >= LEVEL_COUNTED);
	policy_done(&run.policy);
}

static void a_function_that_turns_hot_goes_at_once_and_comes_back(void **state)
{
	struct simulation run = { .rates = { 5, 5 } };

	(void)state;
	start(&run, 2, 1, 0);
	run_for(&run, 1);
	run.rates[0] = 1e8;
	assert_true(run_for(&run, 1) < 0.02);
	assert_true(run.longest_stall_ns < 15 * NS_PER_MS);
	assert_int_equal(level_of(&run, 0), LEVEL_ESTIMATED);
	assert_int_equal(level_of(&run, 1), LEVEL_TRACED);
	run.rates[0] = 5;
	run_for(&run, 6);
	assert_int_equal(level_of(&run, 0), LEVEL_TRACED);
	policy_done(&run.policy);
}

static void a_function_that_keeps_turning_hot_is_tried_less_and_less(void **state)
{
	struct simulation run = { 0 };

	(void)state;
	start(&run, 1, 1, 0);
	for (int i = 0; i < 20; i++) {
		run.rates[0] = 1e8;
		run_for(&run, 1);
		run.rates[0] = 1;
		run_for(&run, 2);
	}
	assert_in_range(policy_find(&run.policy, 0)->demotions, 2, 6);
	policy_done(&run.policy);
}

static void credit_is_spent_before_anything_is_demoted(void **state)
{
	struct simulation run = { .rates = { 1e8, 1e7 } };

	(void)state;
	start(&run, 2, 0, 2 * NS_PER_S);
	policy_find(&run.policy, 1)->needs_returns = true;
	run_for(&run, 2);
	assert_false(run.policy.sharing);
	run_for(&run, 1);
	assert_int_equal(level_of(&run, 0), LEVEL_ESTIMATED);
	assert_int_equal(level_of(&run, 1), LEVEL_NONE);
	policy_done(&run.policy);
}

static enum verdict verdict_at(const struct simulation *run, uint64_t since_last_ms)
{
	uint64_t arming_ms = 140;

	return policy_judge_survey(&run->policy, (arming_ms + since_last_ms) * NS_PER_MS,
				   since_last_ms * NS_PER_MS, run->allowance);
}

static void a_survey_waits_for_the_tick_of_what_was_armed_last(void **state)
{
	struct simulation run = { 0 };

	start(&run, 1, 0, 0);
	assert_int_equal(verdict_at(&run, 10), VERDICT_OPEN);
	assert_int_equal(verdict_at(&run, 100), VERDICT_OPEN);
	assert_int_equal(verdict_at(&run, 130), VERDICT_ALL_FITS);
	policy_observe(&run.policy, policy_find(&run.policy, 0), 2000, 2000ULL * COUNTED_NS);
	assert_int_equal(verdict_at(&run, 1), VERDICT_OPEN);
	assert_int_equal(verdict_at(&run, 10), VERDICT_MUST_SHARE);
	policy_done(&run.policy);
}

static void a_survey_takes_calls_over_the_time_that_they_were_counted(void **state)
{
	struct simulation run = { 0 };
	uint64_t calls = 200; /* 1.3 ms: too much for 130 ms, but not for 270 */

	start(&run, 1, 0, 0);
	policy_observe(&run.policy, policy_find(&run.policy, 0), calls, calls * COUNTED_NS);
	assert_int_equal(verdict_at(&run, 130), VERDICT_MUST_SHARE);
	policy_begin_watch(&run.policy);
	assert_int_equal(verdict_at(&run, 130), VERDICT_ALL_FITS);
	policy_done(&run.policy);
}

static void the_ledger_never_lets_a_second_go_over(void **state)
{
	static const struct {
		double budget, busy_cores, most;
	} cases[] = {
		{ 0.05, 1, 0.05 },
		{ 0.05, 8, 0.4 },
		{ 0.01, 1, 0.01 },
		{ 0.05, 0, 0.0121 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ledger ledger = ledger_new(cases[i].budget, cases[i].busy_cores);
		double spent_ns = 0;

		for (int ms = 0; ms < 1000; ms++) {
			while (!ledger_wait_ns(&ledger, 1e5)) {
				spent_ns += 1e5;
				ledger_spend(&ledger, 1e5);
			}
			ledger_advance(&ledger, NS_PER_MS,
				       (uint64_t)(cases[i].busy_cores * NS_PER_MS));
		}
		if (spent_ns > cases[i].most * NS_PER_S || spent_ns < cases[i].most * NS_PER_S / 2)
			fail_msg("case %zu spent %.1f ms", i, spent_ns / NS_PER_MS);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_idle_daemon_stays_traced),
		cmocka_unit_test(rare_functions_that_add_up_keep_their_counts),
		cmocka_unit_test(a_busy_program_keeps_its_rare_functions_and_its_budget),
		cmocka_unit_test(a_function_that_turns_hot_goes_at_once_and_comes_back),
		cmocka_unit_test(a_function_that_keeps_turning_hot_is_tried_less_and_less),
		cmocka_unit_test(credit_is_spent_before_anything_is_demoted),
		cmocka_unit_test(a_survey_waits_for_the_tick_of_what_was_armed_last),
		cmocka_unit_test(a_survey_takes_calls_over_the_time_that_they_were_counted),
		cmocka_unit_test(the_ledger_never_lets_a_second_go_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
