/*
 * A row starts out exact. Each source of doubt can only lower its marks and widen its intervals.
 *
 * A sampled time is off by 1.96 times the root of that time multiplied by the interval between
 * samples. Where no sample fell, a few intervals may have gone unseen. The subtracted cost of the
 * probes has an error of its own. Whatever hid calls or frames leaves a lower bound.
 */
#include "report/marks/marks.h"

#include "base/clock.h"
#include "base/scatter.h"
#include "report/marks/marks_doubts.h"

#include <string.h>

#define NOTABLE_ERROR 0.1
#define UNSEEN_SAMPLES 3 /* where none fell, fewer than this were due, 19 times in 20 */

static void widen_by_ns(struct interval *time, double doubt_ns)
{
	interval_widen(time, doubt_ns / NS_PER_US, doubt_ns / NS_PER_US);
}

static void doubt_damage(struct marks *marks, const struct row *row)
{
	uint32_t flags = row->acc_basis.flags | row->own_basis.flags;

	if (!(flags & NODE_DAMAGED))
		return;
	marks->time = MAX(marks->time, TIME_SAMPLED);
	widen_by_ns(&marks->acc, (double)row->acc_basis.damaged_ns);
	widen_by_ns(&marks->own, (double)row->own_basis.damaged_ns);
	if (flags & NODE_TRUNCATED) {
		interval_open(&marks->acc);
		give_reason(marks, "the call tree was full, so its ACC is too low");
	}
	give_reason(marks, "events were lost while it was on the stack");
}

/*
 * Where the error of all the probes outweighs the whole program, hits follow each other at once,
 * and the part of a hit that falls to one row can be twice what was calibrated.
 */
double marks_probe_cost_error(const struct table *table)
{
	double error = PROBE_COST_ERROR_PERCENT / 100.0;
	bool is_swamped = relative(error * (double)table->subtracted_ns / NS_PER_US,
				   table->totals.own_us) > 1;

	return is_swamped ? 1 : error;
}

/* Returns whether the time is too small to trust. */
static bool add_probe_error(struct interval *time, double doubt_ns)
{
	widen_by_ns(time, doubt_ns);
	return doubt_ns > time->value * NS_PER_US;
}

static void doubt_probe_cost(struct marks *marks, const struct table *table, const struct row *row)
{
	double error = marks_probe_cost_error(table);

	marks->acc_too_small =
		add_probe_error(&marks->acc, error * (double)row->acc_basis.probe_ns);
	marks->own_too_small =
		add_probe_error(&marks->own, error * (double)row->own_basis.probe_ns);
	if (marks->own_too_small)
		give_reason(marks, "OWN is too small to trust, next to the cost of the probes");
	if (marks->acc_too_small)
		give_reason(marks, "ACC is too small to trust, next to the cost of the probes");
}

static void add_sampling_error(struct interval *time, const struct table *table,
			       const struct row *row, const struct time_basis *basis)
{
	uint32_t clumping = MAX(table->catalog->functions.items[row->function].clumping, 1);
	double interval_ns = (double)table->catalog->facts.sample_interval_ns * clumping;
	double doubt_us = UNSEEN_SAMPLES * interval_ns / NS_PER_US;

	/* Without samples, any of an OWN may be its untraced callees'. */
	if (interval_ns == 0) {
		interval_widen(time, time->value, 0);
		return;
	}
	if (basis->shared_ns && time->value > 0) {
		widen_by_ns(time, Z_95 * sqrt((double)basis->shared_ns * interval_ns));
		return;
	}
	/* With no sample at all, only the waits are known. */
	if (!(basis->flags & NODE_SAMPLED))
		doubt_us += MAX(time->value - (double)basis->waited_ns / NS_PER_US, 0);
	interval_widen(time, MIN(doubt_us, time->value), doubt_us);
}

static void doubt_samples(struct marks *marks, const struct table *table, const struct row *row)
{
	const struct method *method = &table->methods[row->function];
	const struct time_basis *own = &row->own_basis;

	if (method->flags & FUNCTION_SAMPLED) {
		/* An inner activation has no ACC by rule, not for want of samples. */
		if (row->acc_us || !(own->flags & NODE_INNER))
			add_sampling_error(&marks->acc, table, row, &row->acc_basis);
		give_routine_reason(marks, "its time comes from samples");
	} else if (method->has_sampled_callee || own->shared_ns || own->flags & NODE_DIVIDED) {
		marks->acc_measured = marks->time == TIME_EXACT;
		give_routine_reason(marks, "samples divide its time between OWN and its callees");
	} else {
		return;
	}
	marks->time = TIME_SAMPLED;
	add_sampling_error(&marks->own, table, row, own);
}

/*
 * The errors of many small waits add up to far more than can be. A row can lose only what it has,
 * and since the sum of all waits is known, it can gain only what the others can lose.
 */
static void widen_by_waits(struct interval *acc, const struct row *row)
{
	const struct time_basis *basis = &row->acc_basis;
	uint64_t others_ns =
		row->section_movable_ns - MIN(basis->movable_ns, row->section_movable_ns);

	interval_widen(acc, (double)basis->movable_ns / NS_PER_US,
		       (double)MIN(basis->wait_error_ns, others_ns) / NS_PER_US);
}

/* A traced function's ACC was measured, wherever in it the waits were. So was their sum. */
static void doubt_summed_waits(struct marks *marks, const struct table *table,
			       const struct row *row)
{
	bool is_measured = row->function != FUNCTION_SUSPEND &&
			   !(table->methods[row->function].flags & FUNCTION_SAMPLED);
	bool is_all_waits = row->function == FUNCTION_SUSPEND && row->caller == NO_ID;
	const struct time_basis *own = &row->own_basis, *acc = is_all_waits ? own : &row->acc_basis;

	if (!((is_measured ? own : &row->acc_basis)->flags & NODE_WAIT_ESTIMATES) &&
	    !own->wait_error_ns)
		return;
	if (!is_measured && row->acc_us) {
		if (is_all_waits || acc->flags & NODE_UNWATCHED)
			widen_by_ns(&marks->acc, (double)acc->wait_error_ns);
		else
			widen_by_waits(&marks->acc, row);
	}
	if (is_all_waits)
		return;
	marks->acc_measured |= is_measured && marks->time == TIME_EXACT;
	marks->time = TIME_SAMPLED;
	if (row->function != FUNCTION_SUSPEND)
		widen_by_ns(&marks->own, (double)own->wait_error_ns);
	give_routine_reason(marks, REASON_SUMMED_WAITS);
}

/* Any function that only stacks show may be among the frames that are missing from them. */
static void doubt_cut_stacks(struct marks *marks, const struct table *table, const struct row *row)
{
	uint64_t elsewhere_ns =
		row->section_cut_ns - MIN(row->acc_basis.cut_ns, row->section_cut_ns);
	double elsewhere_us = (double)elsewhere_ns / NS_PER_US;

	if (!(table->methods[row->function].flags & FUNCTION_SAMPLED) ||
	    row->function == table->truncation)
		return;
	/* An inner activation has no ACC by rule. Another without one may miss a few samples
	 * anyway. */
	if (!row->acc_us &&
	    (row->own_basis.flags & NODE_INNER ||
	     elsewhere_ns / UNSEEN_SAMPLES <= table->catalog->facts.sample_interval_ns))
		return;
	if (relative(elsewhere_us, row->acc_us) > MAX(interval_error(&marks->acc), NOTABLE_ERROR) &&
	    (marks->routine || !*marks->reason)) {
		marks->reason = "time under truncated_stack may be part of its ACC";
		marks->routine = false;
	}
	interval_widen(&marks->acc, 0, elsewhere_us);
}

static void doubt_end(struct marks *marks, const struct table *table, const struct row *row)
{
	uint32_t flags = table->methods[row->function].flags;

	if (!(flags & FUNCTION_CUT_SHORT))
		return;
	marks->time = TIME_SAMPLED;
	interval_open(&marks->acc);
	interval_open(&marks->own);
	if (flags & FUNCTION_UNMEASURED)
		give_routine_reason(marks,
				    "it was not selected, so some of its time went to a caller");
	else
		give_reason(marks,
			    "it ends in a jump to unprobed code, whose time went to its caller");
}

/* Returns NULL if the function has times. */
static const char *why_untimed(const struct table *table, uint32_t function)
{
	const struct capture_facts *facts = &table->catalog->facts;

	if (facts->mode == MODE_CPROF)
		return "cprof mode measures no time";
	if (!facts->sample_interval_ns &&
	    table->methods[function].flags & (FUNCTION_SAMPLED | FUNCTION_UNMEASURED))
		return "it was not traced, and no samples could be taken";
	return NULL;
}

static void doubt_times(struct marks *marks, const struct table *table, const struct row *row)
{
	const char *untimed = why_untimed(table, row->function);

	if (untimed) {
		marks->time = TIME_NONE;
		interval_forget(&marks->acc);
		interval_forget(&marks->own);
		give_routine_reason(marks, untimed);
		return;
	}
	doubt_end(marks, table, row);
	doubt_damage(marks, row);
	doubt_samples(marks, table, row);
	doubt_summed_waits(marks, table, row);
	doubt_cut_stacks(marks, table, row);
	doubt_probe_cost(marks, table, row);
	marks_doubt_parking(marks, table, row);
}

static void bound_by(struct interval *time, double most_us)
{
	if (!interval_is_open(time))
		time->above = MIN(time->above, MAX(most_us - time->value, 0));
}

/* No frame outlasts its threads' measured time, unless it also had time away from them. */
static void bound_times(struct marks *marks, const struct table *table,
			const struct section *section, const struct row *row)
{
	double whole_us = (double)section->own_us + (double)section->suspended_us;
	double doubt_us = marks_probe_cost_error(table) * (double)table->subtracted_ns / NS_PER_US;

	if (whole_us == 0 || table->totals.has_parked || row->own_basis.away_ns ||
	    table->catalog->facts.lost_events ||
	    (row->acc_basis.flags | row->own_basis.flags) & NODE_DAMAGED)
		return;
	bound_by(&marks->acc, whole_us + doubt_us);
	bound_by(&marks->own, whole_us + doubt_us);
}

struct marks marks_of_row(const struct table *table, const struct row *row)
{
	return marks_of_row_in(table, &table->totals, row);
}

struct marks marks_of_row_in(const struct table *table, const struct section *section,
			     const struct row *row)
{
	struct marks marks = { .cnt_parts.own.value = (double)row->cnt,
			       .acc.value = (double)row->acc_us,
			       .own.value = (double)row->own_us,
			       .reason = "" };

	marks_doubt_count(&marks, table, row);
	doubt_times(&marks, table, row);
	bound_times(&marks, table, section, row);
	marks.cnt = count_parts_interval(&marks.cnt_parts);
	return marks;
}

struct mark_reasons marks_reasons(const struct table *table, const struct row *row,
				  const struct marks *marks)
{
	struct marks count = { .cnt_parts.own.value = (double)row->cnt, .reason = "" };
	struct marks times = { .acc.value = marks->acc.value,
			       .own.value = marks->own.value,
			       .reason = "" };
	bool lacks_time;

	marks_doubt_count(&count, table, row);
	doubt_times(&times, table, row);
	/* What hid calls may have hidden their time too. */
	lacks_time = interval_is_open(&count.acc) && times.time != TIME_NONE;
	return (struct mark_reasons){ *count.reason ? count.reason : marks->reason,
				      *times.reason && !lacks_time ? times.reason : marks->reason };
}

static bool was_seen_in_part(const struct table *table, uint32_t function)
{
	return (table->methods[function].flags & (FUNCTION_PARTIAL | FUNCTION_AT_LEAST)) ||
	       marks_missed_hits(table, function);
}

bool marks_doubt_absence(const struct table *table, uint32_t function)
{
	return (table->methods[function].flags & (FUNCTION_UNMEASURED | FUNCTION_ESTIMATED)) ||
	       was_seen_in_part(table, function) || marks_is_in_gap(table, ANY_PID, function);
}

bool marks_is_gap(const struct table *table, uint32_t function)
{
	const struct catalog_function *entry = &table->catalog->functions.items[function];

	if (!(entry->flags & FUNCTION_UNMEASURED))
		return was_seen_in_part(table, function);
	return entry->reason && strcmp(entry->reason, REASON_NOT_SELECTED) != 0 &&
	       strcmp(entry->reason, REASON_NOT_SAMPLED) != 0 &&
	       !catalog_is_expanded(table->catalog, function);
}

struct levels marks_levels(const struct table *table)
{
	struct levels levels = { 0 };

	for (size_t i = FIRST_REAL_FUNCTION; i < table->catalog->functions.count; i++) {
		uint32_t flags = table->methods[i].flags;

		if (table->catalog->functions.items[i].is_set_aside ||
		    !strcmp(table_object_name(table, i), OBJECT_UNKNOWN))
			continue;
		if (flags & FUNCTION_UNMEASURED)
			levels.unmeasured++;
		else if (flags & (FUNCTION_ESTIMATED | FUNCTION_AT_LEAST))
			levels.estimated++;
		else if (flags & FUNCTION_SAMPLED || table->catalog->facts.mode == MODE_CPROF)
			levels.counted++;
		else
			levels.traced++;
	}
	return levels;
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
	/* Where the overhead seems to be all of the time, assume the target kept a thousandth. */
	uint64_t least_ns = MAX(facts->overhead_ns / 1000, 1);
	uint64_t target_ns = facts->target_cpu_ns - MIN(facts->overhead_ns, facts->target_cpu_ns);

	*ret = 100 * relative((double)facts->overhead_ns, target_ns ?: least_ns);
	return target_ns || !facts->overhead_ns;
}
