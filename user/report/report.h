/* report: a profile as an analysis, in one of several formats. */
#pragma once

#include "profile/profile.h"

enum report_format {
	FORMAT_FPROF,
	FORMAT_JSON
};

enum sort_key {
	SORT_ACC,
	SORT_OWN
};

struct report_options {
	enum report_format format;
	enum sort_key sort;
	/* The layout of the fprof format, as in fprof:analyse/1. */
	unsigned int cols;
	bool callers, totals, details;
};

#define REPORT_DEFAULTS                                                                            \
	{                                                                                          \
		.cols = 80, .callers = true, .details = true                                       \
	}

struct table;

/* Write errors stay in @stream, for its owner to report. */
void report_write(const struct table *table, const struct report_options *options, FILE *stream);

/* The formats that report_write() chooses from. */
void report_fprof(const struct table *table, const struct report_options *options, FILE *stream);
void report_json(const struct table *table, const struct report_options *options, FILE *stream);

/* A screenful for a person: the top functions by OWN, and how far to trust them. */
void report_summary(const struct table *table, unsigned int columns, FILE *stream);
