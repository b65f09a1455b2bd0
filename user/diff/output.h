/* output: a diff as text, as JSON and as a page. Write errors stay in the stream. */
#pragma once

#include "diff/gate.h"

struct diff_output {
	const struct diff *diff;
	const char *paths[SIDE_COUNT];
	struct diff_gate gate;
};

void diff_write_text(const struct diff_output *output, FILE *stream);
void diff_write_json(const struct diff_output *output, FILE *stream);
void diff_write_html(const struct diff_output *output, FILE *stream);

/* Such as "parse: CNT 1 -> 40 per handle (+3900%)". The caller frees it. */
char *diff_describe_worst(const struct diff_output *output);

const char *diff_verdict_name(enum verdict verdict);
const char *diff_status_name(enum diff_status status);
