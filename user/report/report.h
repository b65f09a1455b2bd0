/* report: a profile as an analysis, in one of several formats. */
#pragma once

#include "profile/profile.h"

enum report_format {
	FORMAT_FPROF,
	FORMAT_JSON,
	FORMAT_EPROF,
	FORMAT_CPROF,
	FORMAT_OF_MODE /* the one that is named like the profile's mode */
};

enum sort_key {
	SORT_ACC,
	SORT_OWN,
	SORT_CNT /* for the views that have no times */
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
		.format = FORMAT_OF_MODE, .cols = 80, .callers = true, .details = true             \
	}

struct table;

/* Whether a profile of this mode holds what the format shows. */
bool report_format_suits(enum report_format format, enum profile_mode mode);

/* Write errors stay in @stream, for its owner to report. */
void report_write(const struct table *table, const struct report_options *options, FILE *stream);

/* The formats that report_write() chooses from. */
void report_fprof(const struct table *table, const struct report_options *options, FILE *stream);
void report_json(const struct table *table, const struct report_options *options, FILE *stream);
void report_eprof(const struct table *table, const struct report_options *options, FILE *stream);
void report_cprof(const struct table *table, FILE *stream);

/* A screenful for a person: the top functions by OWN or CNT, and how far to trust them. */
void report_summary(const struct table *table, unsigned int columns, FILE *stream);
