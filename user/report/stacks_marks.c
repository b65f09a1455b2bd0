#include "report/stacks_marks.h"

static void doubt_waits(struct marks *waits, const struct table *table)
{
	ARRAY_FOREACH(edge, table->totals.edges) {
		if (edge->function == FUNCTION_SUSPEND) {
			struct marks marks = marks_of_row(table, edge);

			waits->count = MAX(waits->count, marks.count);
			waits->time = MAX(waits->time, marks.time);
		}
	}
}

struct marks *stacks_marks(const struct table *table)
{
	size_t count = table->catalog->functions.count;
	CLEANUP(freep) struct row *sums = xcalloc(count, sizeof(*sums));
	struct marks *marks = xcalloc(count, sizeof(*marks));

	ARRAY_FOREACH(edge, table->totals.edges)
		row_add(&sums[edge->function], edge);
	for (size_t i = 0; i < count; i++) {
		sums[i].caller = NO_ID;
		sums[i].function = i;
		sums[i].pid = table->totals.pid;
		marks[i] = marks_of_row(table, &sums[i]);
	}
	/* The sum of the waits may be exact while their split among callers is not. */
	doubt_waits(&marks[FUNCTION_SUSPEND], table);
	return marks;
}
