/* report: a profile as an analysis, in one of several formats. */
#pragma once

#include "profile/profile.h"

enum report_format {
	FORMAT_FPROF,
	FORMAT_JSON,
	FORMAT_EPROF,
	FORMAT_CPROF,
	FORMAT_HTML,
	FORMAT_PPROF,
	FORMAT_CALLGRIND,
	FORMAT_FOLDED,
	FORMAT_TREE,
	FORMAT_PERFETTO, /* from a trace, and not from a table */
	FORMAT_OF_MODE	 /* the one that is named like the profile's mode; for a diff, text */
};

enum time_choice {
	TIMES_BOTH,
	TIMES_CPU,
	TIMES_WAIT
};

enum sort_key {
	SORT_ACC,
	SORT_OWN,
	SORT_CNT /* for the views that have no times */
};

struct report_options {
	enum report_format format;
	enum sort_key sort;
	string_array focus;	/* globs */
	uint32_t top;		/* 0 for all */
	enum time_choice times; /* what folded and tree weigh */
	double threshold;	/* the least share of that time for a line of a tree */
				/* The layout of the fprof format, as in fprof:analyse/1. */
	unsigned int cols;
	bool callers, totals, details;
};

#define REPORT_DEFAULTS                                                                            \
	{                                                                                          \
		.format = FORMAT_OF_MODE, .threshold = 0.01, .cols = 80, .callers = true,          \
		.details = true                                                                    \
	}

struct table;

struct format_traits {
	const char *name;
	const char *endings[4]; /* of the file names that imply it; the first is the usual one */
	bool needs_times, is_binary;
	bool can_append; /* a file with two reports is still one that its readers take */
	void (*write)(const struct table *table, const struct report_options *options,
		      FILE *stream);
};

extern const struct format_traits report_formats[FORMAT_OF_MODE];

/* These give FORMAT_OF_MODE if there is none. */
enum report_format report_format_named(const char *name);
enum report_format report_format_of_file(const char *path);

/* Whether a profile of this mode holds what the format shows. */
bool report_format_suits(enum report_format format, enum profile_mode mode);

/* Write errors stay in @stream, for its owner to report. */
void report_write(const struct table *table, const struct report_options *options, FILE *stream);

/* The formats that report_write() chooses from. */
void report_fprof(const struct table *table, const struct report_options *options, FILE *stream);
void report_json(const struct table *table, const struct report_options *options, FILE *stream);
void report_eprof(const struct table *table, const struct report_options *options, FILE *stream);
void report_cprof(const struct table *table, const struct report_options *options, FILE *stream);
void report_html(const struct table *table, const struct report_options *options, FILE *stream);
void report_pprof(const struct table *table, const struct report_options *options, FILE *stream);
void report_callgrind(const struct table *table, const struct report_options *options,
		      FILE *stream);
void report_folded(const struct table *table, const struct report_options *options, FILE *stream);
void report_tree(const struct table *table, const struct report_options *options, FILE *stream);

/* A screenful for a person: the top functions by OWN or CNT, and how far to trust them. */
void report_summary(const struct table *table, unsigned int columns, FILE *stream);
