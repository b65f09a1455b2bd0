/* Function names for people: demangled, and unique in their file. */
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#undef ARRAY_SIZE /* libiberty has its own */
#include "binary/internal.h"

/* A short mangled name can expand to gigabytes. One that outgrows this stays mangled. */
#define MAX_NAME_LENGTH 16384

struct name_buffer {
	jmp_buf overflow;
	size_t length;
	char text[MAX_NAME_LENGTH + 1];
};

typedef int demangler(const char *symbol, int options, demangle_callbackref emit, void *context);

static void append(const char *text, size_t length, void *context)
{
	struct name_buffer *buffer = context;

	if (length > MAX_NAME_LENGTH - buffer->length)
		longjmp(buffer->overflow, 1);
	memcpy(buffer->text + buffer->length, text, length);
	buffer->length += length;
	buffer->text[buffer->length] = '\0';
}

static bool demangle(demangler *language, const char *symbol, struct name_buffer *buffer)
{
	buffer->length = 0;
	if (setjmp(buffer->overflow))
		return false;
	return language(symbol, DMGL_PARAMS | DMGL_ANSI, append, buffer) && buffer->length;
}

static char *plain_name(const struct function *function, struct name_buffer *buffer)
{
	if (!function->symbol)
		return xasprintf("0x%" PRIx64, function->address);
	/* Rust goes first, because its legacy names are valid C++ names too. */
	if (function->symbol[0] == '_' &&
	    (demangle(rust_demangle_callback, function->symbol, buffer) ||
	     demangle(cplus_demangle_v3_callback, function->symbol, buffer)))
		return xstrdup(buffer->text);
	return xstrdup(function->symbol);
}

/* Takes @name over. @uses counts the functions that wanted each name. */
static char *unique_name(char *name, struct idmap *uses)
{
	for (;;) {
		uint64_t key = hash_name(name, strlen(name));
		uint32_t count = idmap_get(uses, key);
		char *numbered;

		idmap_set(uses, key, count == NO_ID ? 1 : count + 1);
		if (count == NO_ID)
			return name;
		numbered = xasprintf("%s#%" PRIu32, name, count + 1);
		free(name);
		name = numbered;
	}
}

/* Different symbols can demangle alike, so no name is known to be unique until all are known. */
static void name_all_functions(struct binary *binary)
{
	CLEANUP(freep) struct name_buffer *buffer = NEW(struct name_buffer);
	struct idmap uses = {};

	ARRAY_FOREACH(function, binary->functions)
		function->name = unique_name(plain_name(function, buffer), &uses);
	idmap_clear(&uses);
}

const char *binary_function_name(struct binary *binary, uint32_t function)
{
	if (!binary->functions.items[function].name)
		name_all_functions(binary);
	return binary->functions.items[function].name;
}
