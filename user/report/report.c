#include "report/report.h"

void report_write(const struct table *table, const struct report_options *options, FILE *stream)
{
	switch (options->format) {
	case FORMAT_FPROF:
		report_fprof(table, options, stream);
		break;
	case FORMAT_JSON:
		report_json(table, options, stream);
		break;
	}
}
