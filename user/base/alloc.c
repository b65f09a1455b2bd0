#include "base/alloc.h"

#include <stdarg.h>
#include <string.h>

static void *or_abort(void *memory)
{
	if (!memory) {
		fputs("fprofbpf: out of memory; free some, or profile fewer functions\n", stderr);
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return or_abort(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return or_abort(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
	return or_abort(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return or_abort(length < 0 ? NULL : text);
}

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	*capacity = MAX(needed, *capacity + *capacity / 2 + 4);
	return xreallocarray(items, *capacity, item_size);
}

void string_array_free(string_array *strings)
{
	ARRAY_FOREACH(text, *strings)
		free(*text);
	ARRAY_FREE(*strings);
}
