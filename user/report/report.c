#include "report/report.h"

#include "report/table.h"

bool report_format_suits(enum report_format format, enum profile_mode mode)
{
	return mode != MODE_CPROF || (format != FORMAT_FPROF && format != FORMAT_EPROF);
}

void report_write(const struct table *table, const struct report_options *options, FILE *stream)
{
	static const enum report_format of_mode[] = {
		[MODE_FPROF] = FORMAT_FPROF,
		[MODE_EPROF] = FORMAT_EPROF,
		[MODE_CPROF] = FORMAT_CPROF,
	};
	enum report_format format = options->format;

	if (format == FORMAT_OF_MODE)
		format = of_mode[table->catalog->facts.mode];
	if (format == FORMAT_JSON)
		report_json(table, options, stream);
	else if (format == FORMAT_EPROF)
		report_eprof(table, options, stream);
	else if (format == FORMAT_CPROF)
		report_cprof(table, stream);
	else
		report_fprof(table, options, stream);
}
