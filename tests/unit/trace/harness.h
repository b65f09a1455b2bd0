/* harness: cmocka, seeded random numbers, files in memory, and a catch for logged messages. */
#pragma once

#include "base/alloc.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

/* SplitMix64: any seed will do. */
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
	return random_next(state) % limit;
}

struct bytes {
	char *data;
	size_t size;
};

static inline void bytes_done(struct bytes *bytes)
{
	free(bytes->data);
}

/* Returns a path to the data, which lasts until the next call. */
static inline const char *memory_file(const void *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0)
		fd = memfd_create("input", MFD_CLOEXEC);
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(pwrite(fd, data, size, 0), size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

/* Evaluates @call, and leaves in the array @buffer what it logged. */
#define CATCH_LOG(buffer, call)                                                                    \
	({                                                                                         \
		FILE *real_stderr_ = stderr;                                                       \
		int result_;                                                                       \
                                                                                                   \
		(buffer)[0] = '\0';                                                                \
		stderr = fmemopen(buffer, sizeof(buffer), "w");                                    \
		result_ = (call);                                                                  \
		fclose(stderr);                                                                    \
		stderr = real_stderr_;                                                             \
		result_;                                                                           \
	})

/* A message is one line, with a remedy after a semicolon. */
static inline void assert_message(const char *logged, const char *part)
{
	const char *newline = strchr(logged, '\n');

	if (!newline || newline[1] || !strstr(logged, "; ") || !strstr(logged, part))
		fail_msg("wanted one line with \"%s\" and a remedy, got \"%s\"", part, logged);
}
