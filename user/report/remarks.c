#include "report/remarks.h"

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
	return xasprintf("%s%zu process%s ran briefly without probes in %s, so the figures of "
			 "the functions there are lower bounds.",
			 has_more_pids ? "At least " : "", MAX(pids.count, 1),
			 pids.count > 1 ? "es" : "", names);
}

string_array remarks_of(const struct table *table)
{
	string_array remarks = { 0 };

	if (table->catalog->gaps.list.count)
		ARRAY_PUSH(remarks, describe_gaps(table->catalog));
	return remarks;
}
