#include "target.h"

#include <string.h>
#include <sys/mman.h>

target *target_named(const char *name)
{
	static const struct {
		const char *name;
		target *run;
	} targets[] = {
		{ "container", fuzz_container }, { "trace", fuzz_trace },
		{ "profile", fuzz_profile },	 { "script", fuzz_script },
		{ "perf_map", fuzz_perf_map },	 { "config", fuzz_config },
		{ "symbol", fuzz_symbol },	 { "elf", fuzz_elf },
	};

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (!strcmp(name, targets[i].name))
			return targets[i].run;
	}
	fprintf(stderr, "no fuzz target is called '%s'; see FUZZ in tests/fuzz/fuzz.mk\n", name);
	exit(2);
}

struct input input_of(const void *bytes, size_t size)
{
	struct input input = { .fd = memfd_create("input", MFD_CLOEXEC) };

	require(input.fd >= 0 && (!size || write(input.fd, bytes, size) == (ssize_t)size),
		"the input fits in memory");
	snprintf(input.path, sizeof(input.path), "/proc/self/fd/%d", input.fd);
	return input;
}

void input_done(struct input *input)
{
	closep(&input->fd);
}

void require(bool holds, const char *claim)
{
	if (holds)
		return;
	fprintf(stderr, "it is not true that %s\n", claim);
	abort();
}
