/* ledger: how much the capture may still cost its targets. A token bucket, in nanoseconds. */
#pragma once

#include "base/macros.h"

struct ledger {
	double budget;	   /* a share of the targets' CPU time */
	double busy_cores; /* their recent use, without the capture's cost */
	double balance_ns;
};

struct ledger ledger_new(double budget, double busy_cores);

/* The cost allowed for each nanosecond that passes, at the recent use. */
double ledger_allowance(const struct ledger *ledger);

/* @elapsed_ns have passed, in which the targets did @own_cpu_ns of their own work. */
void ledger_advance(struct ledger *ledger, uint64_t elapsed_ns, uint64_t own_cpu_ns);

static inline void ledger_spend(struct ledger *ledger, double cost_ns)
{
	ledger->balance_ns -= cost_ns;
}

/* How long until @cost_ns can be afforded. */
uint64_t ledger_wait_ns(const struct ledger *ledger, double cost_ns);
