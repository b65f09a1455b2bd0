/* Small macros that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX */
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Negative, zero or positive, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define SWAP(a, b)                                                                                 \
	({                                                                                         \
		__typeof__(a) swapped_ = (a);                                                      \
		(a) = (b);                                                                         \
		(b) = swapped_;                                                                    \
	})

/* Releases a variable when it leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines thing_freep() from thing_free(), for CLEANUP. */
#define DEFINE_CLEANUP(type, function)                                                             \
	static inline void function##p(__typeof__(type) *pointer)                                  \
	{                                                                                          \
		if (*pointer)                                                                      \
			function(*pointer);                                                        \
	}

/* Moves a pointer out of a variable that has a CLEANUP. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__typeof__(pointer) taken_ = (pointer);                                            \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

/* A sum that stops at the largest value, so that an absurd total never wraps to a likely one. */
static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)
