#include "report/preamble.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/phrases.h"

#include <inttypes.h>
#include <stdarg.h>

#define MAX_FUNCTIONS_NAMED 5

/* A line break or invalid UTF-8 from the target would end the comment, or the whole file. */
static PRINTF_LIKE(3) void comment(FILE *stream, const char *label, const char *format, ...)
{
	CLEANUP(freep) char *printable = NULL;
	va_list arguments;
	char line[1024];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	printable = text_printable(line);
	fprintf(stream, "%%%% %-11s %s\n", label, printable);
}

static void write_origin(const struct capture_facts *facts, FILE *stream)
{
	time_t started = (time_t)(facts->started_ns / NS_PER_S);
	char date[64] = "?";
	struct tm fields;

	if (gmtime_r(&started, &fields))
		strftime(date, sizeof(date), "%F %T UTC", &fields);
	comment(stream, "Target:", "%s", facts->target ?: "?");
	comment(stream, "Host:", "%s, kernel %s", facts->host ?: "?", facts->kernel ?: "?");
	comment(stream, "Captured:", "%s, for %s", date, phrase_duration(facts->duration_ns).text);
}

static void write_probe_cost(const struct table *table, FILE *stream)
{
	const struct capture_facts *facts = &table->catalog->facts;

	comment(stream, "Overhead:", "%s, in %" PRIu64 " probe hit%s", phrase_overhead(facts).text,
		facts->probe_hits, plural(facts->probe_hits));
	comment(stream, "Probe cost:", "%u ns a hit, %u ns if single-stepped, %u ns a uretprobe",
		facts->emulated_ns, facts->stepped_ns, facts->uretprobe_ns);
	comment(stream, "", "%s (+-%d%%) subtracted from the times, but not from the total ACC",
		phrase_duration(table->subtracted_ns).text, PROBE_COST_ERROR_PERCENT);
}

/* These may have no row to carry a mark. */
static void write_doubtful_functions(const struct table *table, FILE *stream)
{
	size_t count = 0;

	for (size_t i = FIRST_REAL_FUNCTION; i < table->catalog->functions.count; i++) {
		struct row row = { .caller = NO_ID, .function = i };

		if (!marks_doubt_absence(table, i) || ++count > MAX_FUNCTIONS_NAMED)
			continue;
		comment(stream, count == 1 ? "Gaps:" : "", "%.200s: %s",
			table_function_name(table, i), marks_of_row(table, &row).reason);
	}
	if (count > MAX_FUNCTIONS_NAMED)
		comment(stream, "", "and %zu more, which --format json lists",
			count - MAX_FUNCTIONS_NAMED);
}

void preamble_write(const struct table *table, FILE *stream)
{
	const struct capture_facts *facts = &table->catalog->facts;

	write_origin(facts, stream);
	comment(stream, "Counts:", "%s", phrase_counts(table).text);
	write_probe_cost(table, stream);
	write_doubtful_functions(table, stream);
	ARRAY_FOREACH(note, facts->notes)
		comment(stream, "Note:", "%s", *note);
	if (table->totals.edges.count) {
		comment(stream, "Legend:", "times are in ms; a row may end in these marks");
		for (const char *const *line = marks_legend; *line; line++)
			comment(stream, "", "%s", *line);
	} else {
		comment(stream, "Empty:", "no call was seen during the capture");
	}
	fputc('\n', stream);
}
