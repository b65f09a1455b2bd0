#include "report/stacks_marks.h"

struct marks *stacks_marks(const struct table *table)
{
	size_t count = table->catalog->functions.count;
	CLEANUP(freep) struct row *sums = xcalloc(count, sizeof(*sums));
	struct marks *marks = xcalloc(count, sizeof(*marks));

	ARRAY_FOREACH(edge, table->totals.edges)
		row_add(&sums[edge->function], edge);
	for (size_t i = 0; i < count; i++) {
		/* The sum of the waits may be exact while their split among callers is not. */
		sums[i].caller = i == FUNCTION_SUSPEND ? FUNCTION_UNDEFINED : NO_ID;
		sums[i].function = i;
		sums[i].pid = table->totals.pid;
		marks[i] = marks_of_row(table, &sums[i]);
	}
	return marks;
}
