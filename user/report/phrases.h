/* phrases: the wording that the fprof format's comments and the terminal summary share. */
#pragma once

#include "report/marks.h"

/* Returned by value, so that one can be an argument of printf(). */
struct phrase {
	char text[128];
};

struct phrase phrase_ms(uint64_t time_us);	 /* "12.345" */
struct phrase phrase_duration(uint64_t time_ns); /* "1.50 s" */
struct phrase phrase_overhead(const struct capture_facts *facts);
struct phrase phrase_outcome(const struct capture_facts *facts); /* "1.50 s, 0 events lost" */
struct phrase phrase_counts(const struct table *table);

/* Such as "~CNT+-3% OWN?". Empty for a row that can be taken as it stands. */
struct phrase phrase_marks(const struct marks *marks);

/* What phrase_marks() means, a line each. Ends with NULL. */
extern const char *const marks_legend[];

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
