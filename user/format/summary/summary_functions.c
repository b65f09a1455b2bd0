/* The summary's table of the hottest functions. */
#include "base/clock.h"
#include "format/summary/summary.h"
#include "report/per.h"
#include "report/text/phrases.h"

#include <inttypes.h>

#define MOST_FUNCTIONS 10
#define LEAST_FUNCTIONS 4
#define MAX_DETAILS 2
#define LEAST_DETAIL_SHARE 0.05 /* of all OWN */

struct cells {
	struct phrase share, calls, rate, each;
};

static bool has_times(const struct table *table)
{
	return table->catalog->facts.mode != MODE_CPROF;
}

static struct interval scaled(struct interval figure, double factor)
{
	return (struct interval){ figure.value * factor, figure.below * factor,
				  figure.above * factor };
}

static bool own_is_estimate(const struct marks *marks)
{
	return (marks->time != TIME_EXACT && !marks->own_measured) ||
	       interval_error(&marks->own) >= SUMMARY_NOTABLE_ERROR;
}

static struct phrase least_share(double share)
{
	double percent = floor(100 * share);
	struct phrase cell = { "-" };

	if (percent > 0)
		snprintf(cell.text, sizeof(cell.text), "≥ %.0f%%", percent);
	return cell;
}

static struct phrase share_cell(const struct table *table, const struct marks *marks)
{
	double whole = (double)MAX(has_times(table) ? table->totals.own_us : table->totals.cnt, 1);
	struct phrase cell;

	if (!has_times(table))
		return marks->count == COUNT_NONE ? (struct phrase){ "-" }
						  : phrase_share(marks->cnt.value / whole,
								 !marks_counts_are_exact(table));
	if (marks->time == TIME_NONE)
		return (struct phrase){ "-" };
	if (interval_is_open(&marks->own) && !marks->own_too_small)
		return least_share(interval_low(&marks->own) / whole);
	snprintf(cell.text, sizeof(cell.text), "%.16s%s",
		 phrase_share(marks->own.value / whole,
			      own_is_estimate(marks) && !marks->own_too_small)
			 .text,
		 marks->own_too_small ? "?" : "");
	return cell;
}

static struct phrase rate_cell(const struct table *table, const struct marks *marks)
{
	uint64_t duration_ns = table->catalog->facts.duration_ns ?: table->profile->span_ns;

	if (marks->count == COUNT_NONE || !duration_ns)
		return (struct phrase){ "-" };
	return phrase_rounded_number(scaled(marks->cnt, (double)NS_PER_S / (double)duration_ns),
				     marks->count != COUNT_EXACT);
}

/* A count that is only a lower bound makes this an upper one. */
static struct phrase each_cell(const struct marks *marks)
{
	const struct interval *calls = &marks->cnt, *own = &marks->own;
	struct interval each = { 0 };

	if (marks->count == COUNT_NONE || marks->time == TIME_NONE || interval_low(calls) < 1)
		return (struct phrase){ "-" };
	each.value = own->value / calls->value;
	each.below = each.value - interval_low(own) / interval_high(calls);
	each.above = interval_high(own) / interval_low(calls) - each.value;
	return phrase_rounded_time(scaled(each, NS_PER_US),
				   marks->count != COUNT_EXACT || own_is_estimate(marks));
}

static int print_cell(const struct phrase *cell, int width, FILE *stream)
{
	int used = summary_width(cell->text);

	fprintf(stream, "%*s%s", MAX(width - used, 1), "", cell->text);
	return MAX(width, used + 1);
}

/* Returns their width. */
static int print_cells(const struct summary *summary, const struct cells *cells)
{
	int width = print_cell(&cells->share, 7, summary->stream);

	width += print_cell(&cells->calls, 13, summary->stream);
	width += print_cell(&cells->rate, summary->table->per ? 12 : 9, summary->stream);
	if (has_times(summary->table))
		width += print_cell(&cells->each, 10, summary->stream);
	return width + fprintf(summary->stream, "  ");
}

static void divide_cells(struct cells *cells, const struct per *per, const struct row *row,
			 const struct marks *marks)
{
	struct per_figures figures = per_figures_of(per, row, marks);
	struct interval calls = count_parts_interval(&per->calls);

	if (marks->count != COUNT_NONE)
		cells->rate = phrase_rounded_number(figures.cnt, interval_has_width(&figures.cnt));
	if (marks->time != TIME_NONE)
		cells->each =
			phrase_rounded_time(scaled(figures.own, NS_PER_US),
					    interval_has_width(&calls) || own_is_estimate(marks));
}

static void print_function(const struct summary *summary, const struct row *row)
{
	const struct table *table = summary->table;
	struct marks marks = marks_of_row(table, row);
	struct cells cells = { share_cell(table, &marks), phrase_rounded_count(&marks),
			       rate_cell(table, &marks), each_cell(&marks) };
	CLEANUP(freep) char *name = NULL;

	if (table->per)
		divide_cells(&cells, table->per, row, &marks);
	name = summary_name(table, row->function, summary->columns - print_cells(summary, &cells));
	fprintf(summary->stream, "%s\n", name);
}

static void print_detail(const struct summary *summary, const char *label, const char *text)
{
	const int indent = 2 * SUMMARY_LABEL_WIDTH;
	CLEANUP(freep) char *line = xasprintf("%s%s", label, text);
	CLEANUP(freep) char *fitted = summary_fit(line, summary->columns - indent);

	fprintf(summary->stream, "%*s%s\n", indent, "", fitted);
}

/* Returns how many lines it took, of the @most that it may. */
static size_t print_inside(const struct summary *summary, const struct row *row, size_t most)
{
	const struct table *table = summary->table;
	const struct inside *inside = insides_for(&summary->insides, row->function);
	double share = summary_ratio(row->own_us, table->totals.own_us);
	CLEANUP(freep) char *kernel = inside_describe_kernel(table, inside);
	size_t lines = 0;

	if (lines < most && kernel && share * inside->kernel_share >= LEAST_DETAIL_SHARE / 2) {
		print_detail(summary, "kernel ", kernel);
		lines++;
	}
	if (lines < most && inside && inside->lines.count &&
	    share * inside->lines.items->share >= LEAST_DETAIL_SHARE) {
		CLEANUP(freep)
		char *label = xasprintf("~%.0f%% of OWN at ", 100 * inside->lines.items->share);
		CLEANUP(freep)
		char *line = inside_describe_line(table, inside->lines.items->frame, true);

		print_detail(summary, label, line);
		lines++;
	}
	return lines;
}

static void print_total(const struct summary *summary, size_t functions)
{
	const struct table *table = summary->table;
	struct marks marks = marks_of_calls(table, &table->totals);

	print_cells(summary, &(struct cells){ .calls = phrase_rounded_count(&marks),
					      .rate = table->per ? (struct phrase){ "" }
								 : rate_cell(table, &marks) });
	if (summary->options->focus.count || summary->options->top)
		fputs("total of all functions", summary->stream);
	else
		fprintf(summary->stream, "total: %zu function%s", functions, plural(functions));
	if (has_times(table))
		fprintf(summary->stream, ", %" PRIu64 " thread%s", table->thread_count,
			plural(table->thread_count));
	fputc('\n', summary->stream);
}

static void print_heading(const struct summary *summary)
{
	const struct table *table = summary->table;
	struct cells heading = { { "SHARE" }, { "CALLS" }, { "CALLS/s" }, { "CPU/CALL" } };

	if (has_times(table))
		heading.share = (struct phrase){ "CPU" };
	if (table->per) {
		heading.rate = (struct phrase){ "CALLS EACH" };
		heading.each = (struct phrase){ "CPU EACH" };
	}
	print_cells(summary, &heading);
	fputs(has_times(table) ? "FUNCTION, without its callees\n" : "FUNCTION\n", summary->stream);
}

static bool is_interpreted(const struct table *table, const struct row *row)
{
	return function_is_interpreted(&table->catalog->functions.items[row->function]);
}

/* An interpreter's native functions may fill the top, so half is kept for those that it runs. */
static size_t room_for_native(const struct summary *summary, size_t room)
{
	size_t interpreted = 0;

	ARRAY_FOREACH(paragraph, summary->functions.list)
		interpreted += is_interpreted(summary->table, &paragraph->sum);
	return room - MIN(interpreted, room / 2);
}

/* Returns whether a time among them is too small to trust. */
static bool print_rows(const struct summary *summary, size_t room, size_t details)
{
	size_t native = summary->options->top ? room : room_for_native(summary, room);
	bool has_doubt = false;

	ARRAY_FOREACH(paragraph, summary->functions.list) {
		const struct row *row = &paragraph->sum;
		bool is_native = !is_interpreted(summary->table, row);
		size_t taken;

		if (!room || !paragraph_is_code(paragraph) || (is_native && !native))
			continue;
		print_function(summary, row);
		has_doubt |= marks_of_row(summary->table, row).own_too_small;
		room--;
		native -= is_native;
		taken = print_inside(summary, row,
				     summary->options->top ? details
							   : MIN(details, MIN(room, native)));
		details -= taken;
		if (!summary->options->top) {
			room -= taken;
			native -= taken;
		}
	}
	return has_doubt;
}

/* Whether one of the first @count will need the line that explains a "?". */
static bool may_doubt(const struct summary *summary, int count)
{
	ARRAY_FOREACH(paragraph, summary->functions.list) {
		if (paragraph_is_code(paragraph) && count-- > 0 &&
		    marks_of_row(summary->table, &paragraph->sum).own_too_small)
			return true;
	}
	return false;
}

void summary_print_functions(const struct summary *summary, int rows)
{
	int left = rows - 2; /* for the heading and the total */
	size_t room = MIN(MAX(left - may_doubt(summary, left), LEAST_FUNCTIONS), MOST_FUNCTIONS);
	size_t top = summary->options->top, count = 0;
	bool has_doubt;

	ARRAY_FOREACH(paragraph, summary->functions.list)
		count += paragraph_is_code(paragraph);
	print_heading(summary);
	has_doubt = print_rows(summary, top ?: room,
			       top ? MAX_DETAILS : MIN(room - LEAST_FUNCTIONS, MAX_DETAILS));
	print_total(summary, count);
	if (has_doubt)
		fputs("      ? marks a time too small to trust, next to the cost of the probes\n",
		      summary->stream);
}
