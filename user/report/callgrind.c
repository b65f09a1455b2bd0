#include "report/report.h"

void report_callgrind(const struct table *table, const struct report_options *options, FILE *stream)
{
	(void)table, (void)options, (void)stream;
	abort();
}
