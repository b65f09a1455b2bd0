/* A row starts out exact. Each source of doubt can only lower its marks and widen its errors. */
#include "report/marks.h"

#include "base/clock.h"

#define UNKNOWN_ERROR 1.0

/* A figure of zero counts as one unit, which keeps the error finite. */
static double relative(double doubt, uint64_t figure)
{
	return doubt / (double)MAX(figure, 1);
}

static uint64_t missed_hits(const struct table *table, uint32_t function)
{
	const u64_array *missed = &table->profile->missed_hits;

	if (function == FUNCTION_SUSPEND)
		return table->catalog->facts.lost_events;
	return function < missed->count ? missed->items[function] : 0;
}

static void give_reason(struct marks *marks, const char *reason)
{
	if (!*marks->reason)
		marks->reason = reason;
}

/* Calls that were not seen are missing from the count and from both times. */
static void doubt_calls(struct marks *marks, double error, const char *reason)
{
	marks->count = MAX(marks->count, COUNT_ESTIMATED);
	marks->time = MAX(marks->time, TIME_SAMPLED);
	marks->count_error = MAX(marks->count_error, error);
	marks->acc_error = MAX(marks->acc_error, error);
	marks->own_error = MAX(marks->own_error, error);
	give_reason(marks, reason);
}

static void doubt_function(struct marks *marks, const struct table *table, const struct row *row)
{
	const struct catalog_function *function = &table->catalog->functions.items[row->function];
	uint64_t missed = missed_hits(table, row->function);

	if (function->flags & FUNCTION_PARTIAL)
		doubt_calls(marks, UNKNOWN_ERROR,
			    function->reason ?: "it had no probes for part of the capture");
	if (missed)
		doubt_calls(marks, relative((double)missed, row->cnt),
			    row->function == FUNCTION_SUSPEND ? "some of its events may be lost"
							      : "some of its events were lost");
}

/* While a caller goes unseen, its calls are put down to another function. */
static void doubt_caller(struct marks *marks, const struct table *table, const struct row *row)
{
	uint64_t missed = missed_hits(table, row->caller);

	if (table->catalog->functions.items[row->caller].flags & FUNCTION_PARTIAL)
		doubt_calls(marks, UNKNOWN_ERROR,
			    "its caller had no probes for part of the capture");
	if (missed)
		doubt_calls(marks, relative((double)missed, row->cnt),
			    "some of its caller's events were lost");
}

static double share_of(double doubt_ns, uint64_t time_us)
{
	return relative(doubt_ns / NS_PER_US, time_us);
}

static void doubt_damage(struct marks *marks, const struct row *row)
{
	uint32_t flags = row->acc_basis.flags | row->own_basis.flags;

	if (!(flags & NODE_DAMAGED))
		return;
	marks->time = MAX(marks->time, TIME_SAMPLED);
	marks->acc_error += share_of((double)row->acc_basis.damaged_ns, row->acc_us);
	marks->own_error += share_of((double)row->own_basis.damaged_ns, row->own_us);
	if (flags & NODE_TRUNCATED) {
		marks->acc_error = MAX(marks->acc_error, UNKNOWN_ERROR);
		give_reason(marks, "the call tree was full, so its ACC is too low");
	}
	give_reason(marks, "events were lost while it was on the stack");
}

/* Returns whether the time is too small to trust. */
static bool add_probe_error(double *error, const struct time_basis *basis, uint64_t time_us)
{
	double doubt_ns = (double)basis->probe_ns * PROBE_COST_ERROR_PERCENT / 100;

	*error += share_of(doubt_ns, time_us);
	return doubt_ns > (double)time_us * NS_PER_US;
}

static void doubt_probe_cost(struct marks *marks, const struct row *row)
{
	marks->acc_too_small = add_probe_error(&marks->acc_error, &row->acc_basis, row->acc_us);
	marks->own_too_small = add_probe_error(&marks->own_error, &row->own_basis, row->own_us);
	if (marks->own_too_small)
		give_reason(marks, "OWN is too small to trust, next to the cost of the probes");
	if (marks->acc_too_small)
		give_reason(marks, "ACC is too small to trust, next to the cost of the probes");
}

struct marks marks_of_row(const struct table *table, const struct row *row)
{
	const struct catalog_function *function = &table->catalog->functions.items[row->function];
	struct marks marks = { .count = COUNT_EXACT, .time = TIME_EXACT, .reason = "" };

	if (function->flags & FUNCTION_UNMEASURED)
		return (struct marks){ .count = COUNT_NONE,
				       .time = TIME_NONE,
				       .reason = function->reason ?: "it had no probes" };
	doubt_function(&marks, table, row);
	if (row->caller != NO_ID)
		doubt_caller(&marks, table, row);
	doubt_damage(&marks, row);
	doubt_probe_cost(&marks, row);
	marks.time_error = MAX(marks.acc_error, marks.own_error);
	return marks;
}

static bool was_seen_in_part(const struct table *table, uint32_t function)
{
	return (table->catalog->functions.items[function].flags & FUNCTION_PARTIAL) ||
	       missed_hits(table, function);
}

bool marks_doubt_absence(const struct table *table, uint32_t function)
{
	return (table->catalog->functions.items[function].flags & FUNCTION_UNMEASURED) ||
	       was_seen_in_part(table, function);
}

bool marks_counts_are_exact(const struct table *table)
{
	for (size_t i = 0; i < table->catalog->functions.count; i++) {
		if (was_seen_in_part(table, i))
			return false;
	}
	return true;
}

const char *count_mark_name(enum count_mark mark)
{
	static const char *const names[] = { "exact", "estimated", "none" };

	return names[mark];
}

const char *time_mark_name(enum time_mark mark)
{
	static const char *const names[] = { "exact", "sampled", "none" };

	return names[mark];
}

bool marks_overhead_percent(const struct capture_facts *facts, double *ret)
{
	/* Where the probes seem to take all of the time, assume that the target kept a thousandth.
	 */
	uint64_t least_ns = MAX(facts->overhead_ns / 1000, 1);
	uint64_t target_ns = facts->target_cpu_ns - MIN(facts->overhead_ns, facts->target_cpu_ns);

	*ret = 100 * relative((double)facts->overhead_ns, target_ns ?: least_ns);
	return target_ns || !facts->overhead_ns;
}
