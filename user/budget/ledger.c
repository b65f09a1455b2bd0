#include "budget/ledger.h"

#include "base/clock.h"

#include <math.h>

/* An idle target may cost this share of a core, and less in proportion under a smaller budget. */
#define FLOOR 0.01
#define FLOOR_BUDGET 0.05

/* Aim below the budget: a probe also leaves caches and predictors cold, which no clock shows. */
#define MARGIN 0.62

#define AVERAGING_NS (300.0 * NS_PER_MS)
/* Little can be saved up, or one second could take much more than its share. */
#define MAX_SAVING_NS (200.0 * NS_PER_MS)
#define LEAST_MAX_BALANCE_NS (2.0 * NS_PER_MS)
/* After a burst that could not be avoided, do not go blind for long. */
#define MAX_DEBT_NS (0.6 * NS_PER_S)

double ledger_allowance(const struct ledger *ledger)
{
	return fmax(MARGIN * ledger->budget * ledger->busy_cores,
		    FLOOR * fmin(ledger->budget / FLOOR_BUDGET, 1));
}

static double max_balance_ns(const struct ledger *ledger)
{
	return fmax(ledger_allowance(ledger) * MAX_SAVING_NS, LEAST_MAX_BALANCE_NS);
}

struct ledger ledger_new(double budget, double busy_cores)
{
	struct ledger ledger = { .budget = budget, .busy_cores = busy_cores };

	ledger.balance_ns = max_balance_ns(&ledger);
	return ledger;
}

void ledger_advance(struct ledger *ledger, uint64_t elapsed_ns, uint64_t own_cpu_ns)
{
	double elapsed = (double)MAX(elapsed_ns, 1), busy_cores = (double)own_cpu_ns / elapsed;

	ledger->busy_cores += (busy_cores - ledger->busy_cores) * -expm1(-elapsed / AVERAGING_NS);
	ledger->balance_ns = fmax(ledger->balance_ns, -ledger_allowance(ledger) * MAX_DEBT_NS);
	ledger->balance_ns += ledger_allowance(ledger) * elapsed;
	ledger->balance_ns = fmin(ledger->balance_ns, max_balance_ns(ledger));
}

uint64_t ledger_wait_ns(const struct ledger *ledger, double cost_ns)
{
	double lack_ns = fmin(cost_ns, max_balance_ns(ledger)) - ledger->balance_ns;

	return lack_ns > 0 ? (uint64_t)(lack_ns / ledger_allowance(ledger)) + 1 : 0;
}
