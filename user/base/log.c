#include "base/log.h"

#include "base/text.h"

#include <stdarg.h>
#include <sys/ioctl.h>

#define CLEAR_LINE "\r\033[K"

static bool progress_shown;

static __attribute__((format(printf, 1, 0))) char *format_line(const char *format,
							       va_list arguments)
{
	char line[4096];

	vsnprintf(line, sizeof(line), format, arguments);
	return text_printable(line);
}

#define DEFINE_LOGGER(name, prefix)                                                                \
	void name(const char *format, ...)                                                         \
	{                                                                                          \
		va_list arguments;                                                                 \
		char *line;                                                                        \
                                                                                                   \
		va_start(arguments, format);                                                       \
		line = format_line(format, arguments);                                             \
		va_end(arguments);                                                                 \
		log_progress_clear();                                                              \
		fprintf(stderr, "fprofbpf: %s%s\n", prefix, line);                                 \
		free(line);                                                                        \
	}

DEFINE_LOGGER(log_notice, "")
DEFINE_LOGGER(log_warning, "warning: ")
DEFINE_LOGGER(log_failure, "")

void log_progress(const char *format, ...)
{
	struct winsize window;
	va_list arguments;
	char *line;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
		return;
	va_start(arguments, format);
	line = format_line(format, arguments);
	va_end(arguments);
	/* A line that wrapped could not be replaced. */
	fprintf(stderr, CLEAR_LINE "%.*s", window.ws_col ? window.ws_col - 1 : 79, line);
	progress_shown = true;
	free(line);
}

void log_progress_clear(void)
{
	if (progress_shown)
		fputs(CLEAR_LINE, stderr);
	progress_shown = false;
}
