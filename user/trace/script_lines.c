/* Lines are split and unquoted in place, in a buffer that holds the longest one allowed. */
#include "trace/script_lines.h"

#include "base/alloc.h"
#include "base/log.h"
#include "trace/block.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#define UTF8_BOM "\xef\xbb\xbf"
#define BUFFER_SIZE (sizeof(UTF8_BOM) + SCRIPT_MAX_LINE + sizeof("\r\n"))

void script_lines_init(struct script_lines *lines, FILE *stream, const char *path)
{
	*lines = (struct script_lines){ .stream = stream, .path = path };
	lines->buffer = xcalloc(BUFFER_SIZE + 1, 1);
}

void script_lines_done(struct script_lines *lines)
{
	free(lines->buffer);
}

int script_lines_error(const struct script_lines *lines, const char *format, ...)
{
	va_list arguments;
	char message[512];

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	return log_error(-EINVAL, "%s:%zu: %s", lines->path, lines->number, message);
}

static bool starts_with(const char *line, size_t length, const char *prefix)
{
	return length >= strlen(prefix) && !memcmp(line, prefix, strlen(prefix));
}

static int refill(struct script_lines *lines)
{
	lines->end -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->end);
	lines->start = 0;
	lines->end += fread(lines->buffer + lines->end, 1, BUFFER_SIZE - lines->end, lines->stream);
	if (ferror(lines->stream))
		return log_error(-EIO, "cannot read %s: %m; check the file and its disk",
				 lines->path);
	return 0;
}

static int check_is_text(const struct script_lines *lines, const char *line, size_t length)
{
	if (lines->number == 1 &&
	    (starts_with(line, length, "\xff\xfe") || starts_with(line, length, "\xfe\xff")))
		return script_lines_error(lines, "the script is in UTF-16; save it as UTF-8");
	if (lines->number == 1 && starts_with(line, length, FILE_MAGIC))
		return script_lines_error(
			lines,
			"this is a trace or a profile, not an event script; leave out --events");
	if (memchr(line, '\0', length))
		return script_lines_error(lines, "a NUL byte, as in a binary, compressed or UTF-16 "
						 "file; give the script as plain UTF-8 text");
	if (length > SCRIPT_MAX_LINE)
		return script_lines_error(lines, "the line is over %u bytes long; shorten it",
					  SCRIPT_MAX_LINE);
	return 0;
}

/* Gives NULL at the end of the file. */
static int read_line(struct script_lines *lines, char **ret)
{
	char *line = lines->buffer + lines->start;
	char *newline = memchr(line, '\n', lines->end - lines->start);
	size_t length;
	int err;

	if (!newline) {
		err = refill(lines);
		if (err)
			return err;
		line = lines->buffer;
		newline = memchr(line, '\n', lines->end);
	}
	*ret = NULL;
	if (lines->start == lines->end)
		return 0;
	length = newline ? (size_t)(newline - line) : lines->end - lines->start;
	lines->start += length + !!newline;
	lines->number++;

	/* On any line, since scripts may have been joined with cat. */
	if (starts_with(line, length, UTF8_BOM)) {
		line += strlen(UTF8_BOM);
		length -= strlen(UTF8_BOM);
	}
	if (length && line[length - 1] == '\r')
		length--;
	err = check_is_text(lines, line, length);
	if (err)
		return err;
	if (lines->number == 1 && !newline && memchr(line, '\r', length))
		return script_lines_error(lines, "lines end in CR alone; end them in LF or CRLF");
	line[length] = '\0';
	*ret = line;
	return 0;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Undoes the quoted field at *@cursor in place, and moves past its closing quote. */
static int unquote(const struct script_lines *lines, char **cursor)
{
	char *out = *cursor, *in = *cursor + 1;

	while (*in != '"') {
		if (!*in)
			return script_lines_error(lines,
						  "a quote is not closed; add the closing \"");
		if (*in != '\\') {
			*out++ = *in++;
		} else if (in[1] == '\\' || in[1] == '"') {
			*out++ = in[1];
			in += 2;
		} else if (in[1] == 'x' && isxdigit((unsigned char)in[2]) &&
			   isxdigit((unsigned char)in[3])) {
			*out = (char)strtol((char[]){ in[2], in[3], '\0' }, NULL, 16);
			if (!*out++)
				return script_lines_error(lines,
							  "a name cannot hold \\x00; remove it");
			in += 4;
		} else {
			return script_lines_error(lines, "unknown escape; use \\\\, \\\" or \\xHH");
		}
	}
	*out = '\0';
	*cursor = ++in;
	if (*in && !is_blank(*in))
		return script_lines_error(
			lines,
			"text follows a closing quote; add a space, or write the quote as \\\"");
	return 0;
}

static int split(struct script_lines *lines, char *cursor)
{
	for (lines->field_count = 0;; lines->field_count++) {
		struct script_field field;

		while (is_blank(*cursor))
			cursor++;
		if (!*cursor || *cursor == '#')
			return 0;
		field = (struct script_field){ .text = cursor, .quoted = *cursor == '"' };
		if (field.quoted) {
			int err = unquote(lines, &cursor);

			if (err)
				return err;
		}
		while (*cursor && !is_blank(*cursor))
			cursor++;
		if (*cursor)
			*cursor++ = '\0';
		if (lines->field_count < SCRIPT_MAX_FIELDS)
			lines->fields[lines->field_count] = field;
	}
}

int script_lines_next(struct script_lines *lines)
{
	do {
		char *line = NULL;
		int err = read_line(lines, &line);

		if (err || !line)
			return err;
		err = split(lines, line);
		if (err)
			return err;
	} while (!lines->field_count);
	return 1;
}
