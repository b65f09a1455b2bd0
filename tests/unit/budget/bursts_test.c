#include "budget/bursts.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Half a core at the default budget, where a switch costs 7 µs and a burst 14. */
static struct burst_costs at_rate(double switches_a_second)
{
	return (struct burst_costs){ .switching = switches_a_second * 7e-6,
				     .toggling = 0.007,
				     .allowed = 0.00155 };
}

static double cost_at(uint32_t spread, struct burst_costs costs)
{
	return spread == 1 ? costs.switching : (costs.switching + costs.toggling) / spread;
}

static void a_thread_that_only_shares_its_core_keeps_a_steady_clock(void **state)
{
	(void)state;
	assert_int_equal(bursts_spread(1, at_rate(0)), 1);
	assert_int_equal(bursts_spread(1, at_rate(250)), 1);
	assert_int_equal(bursts_spread(MAX_SPREAD, at_rate(200)), 1);
}

static void bursts_never_cost_more_than_a_steady_clock(void **state)
{
	(void)state;
	for (int rate = 1; rate < 1000000; rate += rate / 8 + 1) {
		for (uint32_t present = 1; present <= MAX_SPREAD; present *= 2) {
			struct burst_costs costs = at_rate(rate);
			uint32_t spread = bursts_spread(present, costs);

			assert_in_range(spread, 1, MAX_SPREAD);
			assert_true(cost_at(spread, costs) <= costs.switching);
			assert_true(cost_at(spread, costs) <= 2 * costs.allowed ||
				    spread == MAX_SPREAD);
			assert_int_equal(bursts_spread(spread, costs), spread);
		}
	}
}

static void a_small_change_of_rate_changes_nothing(void **state)
{
	(void)state;
	assert_int_equal(bursts_spread(1, at_rate(450)), 8);
	assert_int_equal(bursts_spread(8, at_rate(250)), 8);
	assert_int_equal(bursts_spread(1, at_rate(30000)), MAX_SPREAD);
	assert_int_equal(bursts_spread(MAX_SPREAD, at_rate(10000)), MAX_SPREAD);
	assert_int_equal(bursts_spread(MAX_SPREAD, at_rate(1000)), 32);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_thread_that_only_shares_its_core_keeps_a_steady_clock),
		cmocka_unit_test(bursts_never_cost_more_than_a_steady_clock),
		cmocka_unit_test(a_small_change_of_rate_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
