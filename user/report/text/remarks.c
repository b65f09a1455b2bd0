#include "report/text/remarks.h"

#include "report/text/phrases.h"
#include "trace/facts.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_OBJECTS_NAMED 3

static char *describe_gaps(const struct catalog *catalog)
{
	CLEANUP(idmap_clear) struct idmap objects = { 0 };
	CLEANUP(idmap_clear) struct idmap pids = { 0 };
	char names[512], *end = names;
	bool has_more_pids = false;

	ARRAY_FOREACH(gap, catalog->gaps.list) {
		size_t known = objects.count;

		if (gap->pid == ANY_PID)
			has_more_pids = true;
		else
			idmap_number(&pids, gap->pid);
		if (idmap_number(&objects, gap->object) == known && known < MAX_OBJECTS_NAMED)
			end += sprintf(end, "%s%.100s", known ? ", " : "",
				       catalog->objects.items[gap->object].name);
	}
	if (objects.count > MAX_OBJECTS_NAMED)
		sprintf(end, " and %zu more", objects.count - MAX_OBJECTS_NAMED);
	return xasprintf("%s%zu process%s ran for a time without probes in %s, so the figures of "
			 "the functions there are lower bounds.",
			 has_more_pids ? "At least " : "", MAX(pids.count, 1),
			 pids.count > 1 ? "es" : "", names);
}

static char *describe_folding(const struct section *folded)
{
	return xasprintf(
		"To bound memory, %" PRIu64
		" of the less busy threads share the section \"%s\". The totals include them.",
		section_thread_count(folded), phrase_section(folded).text);
}

static char *describe_idle_threads(const struct table *table)
{
	uint64_t count = 0;

	ARRAY_FOREACH(section, table->threads)
		count += section_is_folded(section) ? section_thread_count(section) : 0;
	return xasprintf("%" PRIu64 " thread%s no section, for running little or to bound memory. "
			 "See \"other threads\"; programs and totals include them.",
			 count, count == 1 ? " has" : "s have");
}

static string_array gather(const struct table *table, bool has_sections)
{
	string_array remarks = { 0 };

	if (table->catalog->gaps.list.count)
		ARRAY_PUSH(remarks, describe_gaps(table->catalog));
	if (has_sections && table->threads.count && section_is_folded(&ARRAY_LAST(table->threads)))
		ARRAY_PUSH(remarks, table->programs.count
					    ? describe_idle_threads(table)
					    : describe_folding(&ARRAY_LAST(table->threads)));
	if (facts_span_hosts(&table->catalog->facts, &table->catalog->facts))
		ARRAY_PUSH(remarks, xstrdup("The captures are from several hosts, so threads are "
					    "added up by program, and have no tids or pids."));
	return remarks;
}

string_array remarks_on_totals(const struct table *table)
{
	return gather(table, false);
}

string_array remarks_and_notes_of(const struct table *table)
{
	string_array all = gather(table, true);

	ARRAY_FOREACH(note, table->catalog->facts.notes)
		ARRAY_PUSH(all, xstrdup(*note));
	return all;
}
