/*
 * ledger: what the capture may cost, and what it has. All that is charged is stated as the
 * overhead.
 *
 * The allowance is the budget less one margin. Samples and the stacks of waits come at rates that
 * are set from their shares of it. Probes and windows wait until both their own share and the whole
 * allowance have paid for them, so they give way when a cost that cannot be put off is too high.
 */
#pragma once

#include "base/macros.h"

enum account {
	ACCOUNT_SAMPLES,
	ACCOUNT_WAITS,	   /* the hooks, and stacks that are no samples */
	ACCOUNT_COUNTS,	   /* probe hits, and breakpoints that are written or removed */
	ACCOUNT_COLLECTOR, /* its own CPU time, where that keeps a target from a core */
	ACCOUNT_COUNT
};

/* Running totals. */
struct spending {
	uint64_t time_ns;
	uint64_t cpu_ns; /* of the targets' own work */
	uint64_t cost_ns[ACCOUNT_COUNT];
};

struct ledger {
	double budget;	   /* a share of the targets' CPU time */
	double busy_cores; /* their recent use */
	double credit_ns;  /* left to a launched command, which is spent before any debt is */
	/* Once that is spent, this pays for the removal of its probes and for the first windows. */
	double reserve_ns;
	double balance_ns, counts_balance_ns;
	struct spending last;
};

struct ledger ledger_new(double budget, double busy_cores, uint64_t credit_ns,
			 const struct spending *now);
void ledger_update(struct ledger *ledger, const struct spending *now);
void ledger_spend_credit(struct ledger *ledger, double cost_ns);

/* The cost allowed for each nanosecond that passes, at the recent use. */
double ledger_allowance(const struct ledger *ledger);
/* The part of that for @account. What an idle target leaves of the others goes to counts. */
double ledger_share(const struct ledger *ledger, enum account account);
/* The same for each nanosecond of the targets' CPU time. */
double ledger_share_of_cpu(const struct ledger *ledger, enum account account);
/* How long until counts can afford @cost_ns. */
uint64_t ledger_wait_ns(const struct ledger *ledger, double cost_ns);

uint64_t spending_total_ns(const struct spending *spending);
