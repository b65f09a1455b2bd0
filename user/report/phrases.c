#include "report/phrases.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

/* A measured time with a smaller error gets no mark. The legend gives the same figure. */
#define NOTABLE_ERROR 0.1

const char *const marks_legend[] = {
	"OWN?      too small to trust: less than the error of the probe cost",
	"OWN+-20%  the error from the probe cost, where it is 10% or more",
	"~CNT+-5%  an estimate, and its error",
	NULL,
};

static PRINTF_LIKE(2) void add(struct phrase *phrase, const char *format, ...)
{
	size_t used = strlen(phrase->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(phrase->text + used, sizeof(phrase->text) - used, format, arguments);
	va_end(arguments);
}

struct phrase phrase_ms(uint64_t time_us)
{
	struct phrase phrase = { "" };

	add(&phrase, "%" PRIu64 ".%03" PRIu64, time_us / 1000, time_us % 1000);
	return phrase;
}

struct phrase phrase_duration(uint64_t time_ns)
{
	struct phrase phrase = { "" };

	if (time_ns >= NS_PER_S)
		add(&phrase, "%.2f s", (double)time_ns / NS_PER_S);
	else if (time_ns >= NS_PER_MS)
		add(&phrase, "%.1f ms", (double)time_ns / NS_PER_MS);
	else
		add(&phrase, "%.1f us", (double)time_ns / NS_PER_US);
	return phrase;
}

struct phrase phrase_overhead(const struct capture_facts *facts)
{
	struct phrase phrase = { "" };
	double percent;

	if (marks_overhead_percent(facts, &percent))
		add(&phrase, "%.*f%% on top of the target's own CPU time", percent < 100, percent);
	else if (facts->target_cpu_ns)
		add(&phrase, "nearly all of the target's CPU time");
	else
		add(&phrase, "%s of CPU time", phrase_duration(facts->overhead_ns).text);
	return phrase;
}

struct phrase phrase_outcome(const struct capture_facts *facts)
{
	struct phrase phrase = phrase_duration(facts->duration_ns);

	add(&phrase, ", %" PRIu64 " event%s lost", facts->lost_events, plural(facts->lost_events));
	return phrase;
}

struct phrase phrase_counts(const struct table *table)
{
	uint64_t lost = table->catalog->facts.lost_events;
	struct phrase phrase = { "" };

	if (lost)
		add(&phrase, "incomplete: %" PRIu64 " event%s lost; see the rows marked ~", lost,
		    plural(lost));
	else if (marks_counts_are_exact(table))
		add(&phrase, "exact; no events lost");
	else
		add(&phrase, "estimated in the rows marked ~; no events lost");
	return phrase;
}

static void add_mark(struct phrase *phrase, const char *column, bool estimate, double error,
		     bool too_small)
{
	if (!estimate && !too_small && error < NOTABLE_ERROR)
		return;
	add(phrase, "%s%s%s", *phrase->text ? " " : "", estimate ? "~" : "", column);
	if (too_small)
		add(phrase, "?");
	else if (error > 0)
		add(phrase, "+-%.0f%%", ceil(100 * error - 1e-9));
}

struct phrase phrase_marks(const struct marks *marks)
{
	bool sampled = marks->time == TIME_SAMPLED;
	struct phrase phrase = { "" };

	if (marks->count == COUNT_NONE)
		add(&phrase, marks->time == TIME_NONE ? "not measured" : "not counted");
	else if (marks->time == TIME_NONE)
		add(&phrase, "not timed");
	add_mark(&phrase, "CNT", marks->count == COUNT_ESTIMATED, marks->count_error, false);
	add_mark(&phrase, "ACC", sampled, marks->acc_error, marks->acc_too_small);
	add_mark(&phrase, "OWN", sampled, marks->own_error, marks->own_too_small);
	return phrase;
}
