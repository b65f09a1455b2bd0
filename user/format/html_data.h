/* html_data: the parts of an analysis page's data. web/analysis/model.js describes their shapes. */
#pragma once

#include "report/report.h"
#include "report/table.h"
#include "web/html_page.h"

struct html_writer {
	const struct table *table;
	const struct report_options *options;
	FILE *stream;
	bool *named; /* by function: whether the data refers to it */
};

/* Each of these writes one JSON value. */
void html_put_capture(const struct html_writer *writer);
/* Keeps to about @row_limit functions and edges, and returns how many it wrote. */
size_t html_put_section(const struct html_writer *writer, const struct section *section,
			size_t row_limit);
