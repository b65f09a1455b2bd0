/* script_lines: an event script as lines of fields, whichever editor saved it. */
#pragma once

#include "base/macros.h"

#define SCRIPT_MAX_LINE (1U << 20) /* bytes, without the line's end */
#define SCRIPT_MAX_FIELDS 6

struct script_field {
	const char *text; /* with quotes and escapes undone; lasts until the next line is read */
	bool quoted;
};

struct script_lines {
	const char *path;
	size_t number; /* of the current line, from 1 */
	struct script_field fields[SCRIPT_MAX_FIELDS];
	size_t field_count; /* may exceed SCRIPT_MAX_FIELDS; the rest are not kept */
	/* Private. */
	FILE *stream;
	char *buffer;
	size_t start, end;
};

void script_lines_init(struct script_lines *lines, FILE *stream, const char *path);
void script_lines_done(struct script_lines *lines);

/* Moves to the next line that has a field. Returns 1, 0 at the end, or a logged negative errno. */
int script_lines_next(struct script_lines *lines);

/* Logs "PATH:LINE: message" and returns -EINVAL. */
int script_lines_error(const struct script_lines *lines, const char *format, ...) PRINTF_LIKE(2);
