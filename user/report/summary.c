/* The table that a person sees when a capture ends. */
#include "base/text.h"
#include "report/paragraphs.h"
#include "report/phrases.h"

#include <inttypes.h>
#include <string.h>

#define TOP_FUNCTIONS 10
#define FIGURES_WIDTH 44
#define LEAST_NAME_WIDTH 20

/* Shortens valid UTF-8 in place to at most @width bytes, and so to no more columns than that. */
static void shorten(char *text, size_t width)
{
	static const char ellipsis[] = "...";
	size_t end = width - strlen(ellipsis);

	if (strlen(text) <= width)
		return;
	while (end && (text[end] & 0xc0) == 0x80)
		end--;
	memcpy(text + end, ellipsis, sizeof(ellipsis));
}

/* Returns whether the row has a mark. */
static bool print_function(const struct table *table, const struct row *row, int columns,
			   FILE *stream)
{
	CLEANUP(freep) char *name = text_printable(table_function_name(table, row->function));
	struct marks marks = marks_of_row(table, row);
	struct phrase phrase = phrase_marks(&marks);
	int mark_width = *phrase.text ? (int)strlen(phrase.text) + 4 : 0;

	shorten(name, MAX(columns - FIGURES_WIDTH - mark_width, LEAST_NAME_WIDTH));
	fprintf(stream, "%10" PRIu64 " %11s %11s %6.1f%%  %s", row->cnt,
		phrase_ms(row->acc_us).text, phrase_ms(row->own_us).text,
		100.0 * (double)row->own_us / (double)MAX(table->totals.own_us, 1), name);
	if (mark_width)
		fprintf(stream, "  (%s)", phrase.text);
	fputc('\n', stream);
	return mark_width;
}

static void print_top_functions(const struct table *table, int columns, FILE *stream)
{
	struct paragraphs paragraphs = paragraphs_of(table, &table->totals, SORT_OWN);
	bool marked = false;
	size_t count = 0;

	fprintf(stream, "\n%10s %11s %11s %7s  %s\n", "CNT", "ACC ms", "OWN ms", "OWN", "FUNCTION");
	ARRAY_FOREACH(paragraph, paragraphs.list) {
		uint32_t function = paragraph->sum.function;

		if (function == FUNCTION_UNDEFINED || function == FUNCTION_SUSPEND)
			continue;
		if (++count <= TOP_FUNCTIONS)
			marked |= print_function(table, &paragraph->sum, columns, stream);
	}
	fprintf(stream, "%10" PRIu64 " %11s %11s %7s  total: %zu function%s, %zu thread%s\n\n",
		table->totals.cnt, phrase_ms(table->span_us).text,
		phrase_ms(table->totals.own_us).text, "", count, plural(count),
		table->threads.count, plural(table->threads.count));
	if (marked)
		fputs("Marks:      ? too small to trust, +- its error, ~ an estimate\n", stream);
	paragraphs_done(&paragraphs);
}

void report_summary(const struct table *table, unsigned int columns, FILE *stream)
{
	const struct capture_facts *facts = &table->catalog->facts;
	CLEANUP(freep) char *target = text_printable(facts->target ?: "?");

	fprintf(stream, "Profiled %s for %s\n", target, phrase_duration(facts->duration_ns).text);
	if (table->totals.edges.count) {
		print_top_functions(table, (int)columns, stream);
		fprintf(stream, "Suspended:  %s ms, summed over threads\n",
			phrase_ms(table->totals.suspended_us).text);
	} else {
		fputs("No call was seen. Capture for longer, or while the target is at work.\n",
		      stream);
	}
	fprintf(stream, "Counts:     %s\n", phrase_counts(table).text);
	fprintf(stream, "Overhead:   %s\n", phrase_overhead(facts).text);
}
