/* Function names for people: demangled, and unique in their file. */
#include <inttypes.h>
#include <string.h>

#include "binary/demangle.h"
#include "binary/internal.h"

#define MAX_NAME_SIZE 16384 /* a longer name stays mangled */

static char *plain_name(const struct binary_function *function)
{
	char name[MAX_NAME_SIZE];

	if (!function->symbol)
		return xasprintf("0x%" PRIx64, function->address);
	return xstrdup(demangle(function->symbol, name, sizeof(name)) ? name : function->symbol);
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
	struct idmap uses = {};

	ARRAY_FOREACH(function, binary->functions)
		function->name = unique_name(plain_name(function), &uses);
	idmap_clear(&uses);
}

const char *binary_function_name(struct binary *binary, uint32_t function)
{
	if (!binary->functions.items[function].name)
		name_all_functions(binary);
	return binary->functions.items[function].name;
}
