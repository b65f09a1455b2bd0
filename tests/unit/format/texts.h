/* texts: a sample in one of the formats. */
#pragma once

#include "format/format.h"
#include "report/sample.h"

/* Whether sample_report() gives text in this format. */
bool is_text_format(enum report_format format);

/* These last until the next of them is called. */
const char *sample_report(struct sample *sample, enum report_format format);
const char *sample_summary(struct sample *sample, unsigned int columns);

void assert_contains(const char *text, const char *part);
