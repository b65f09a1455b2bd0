#include "trace/foreign.h"

#include <ctype.h>
#include <string.h>

#define NOT_OURS "not a trace or a profile"
#define ANALYSIS "is an analysis, " NOT_OURS "; name the fprof.profile that it was made from"
#define COMPRESSED "is compressed, and as it stands " NOT_OURS "; decompress it first"

static const struct {
	const char *magic, *description;
} signatures[] = {
	{ "%% Analysis results", ANALYSIS },
	{ "\177ELF", "is a program, " NOT_OURS "; profile it with `fprofbpf -- COMMAND`" },
	{ "# callgrind format", ANALYSIS },
	{ "<!DOCTYPE html", ANALYSIS },
	{ "\x1f\x8b", COMPRESSED ", or for a pprof file name the profile that it was made from" },
	{ "\x28\xb5\x2f\xfd", COMPRESSED },
	{ "\3757zXZ", COMPRESSED },
};

/* OTP's trace port writes a zero byte, a 32-bit size, and a term that starts with 131. */
static bool is_erlang_trace(const char *start, size_t size)
{
	return size > 5 && !start[0] && start[5] == '\203';
}

static bool is_event_script(const char *start, size_t size)
{
	size_t i = size >= 3 && !memcmp(start, "\xef\xbb\xbf", 3) ? 3 : 0;

	while (i < size && isspace((unsigned char)start[i]))
		i++;
	return i < size && (start[i] == '#' || isdigit((unsigned char)start[i])) &&
	       !memchr(start, '\0', size);
}

const char *foreign_describe(const char *start, size_t size)
{
	if (!size)
		return "is empty; capture again with `fprofbpf trace`";
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		size_t length = strlen(signatures[i].magic);

		if (size >= length && !memcmp(start, signatures[i].magic, length))
			return signatures[i].description;
	}
	if (start[0] == '{' && memmem(start, size, "\"capture\"", strlen("\"capture\"")))
		return ANALYSIS;
	if (is_erlang_trace(start, size))
		return "looks like a trace by Erlang's fprof, not by fprofbpf; read it with "
		       "fprof:profile/1";
	if (is_event_script(start, size))
		return "looks like an event script, " NOT_OURS
		       "; read it with `fprofbpf profile --events FILE`";
	return "is " NOT_OURS "; name a file that `fprofbpf trace` or `fprofbpf profile` wrote";
}
