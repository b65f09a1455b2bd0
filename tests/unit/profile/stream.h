/* stream: seeded random events that an event script could hold, rich in recursion and tail loops.
 */
#pragma once

#include "profile/profile.h"
#include "trace/recorder.h"

#define STREAM_THREADS 4    /* tids are 1 to this */
#define STREAM_FUNCTIONS 12 /* ids are below this */

/* Adds the functions f3 to f11 of the object "app", so that each has its number as its id. */
void stream_add_functions(struct catalog *catalog);

/* The seed also chooses how many threads and functions take part, and how deep the calls go. */
event_array stream_random(uint64_t seed, size_t count);

/* A finished profile of the events, with the functions above. */
struct profile *stream_profile(const struct event *events, size_t count);
/* The same, with @flags on one function. */
struct profile *stream_profile_marking(uint32_t function, uint32_t flags,
				       const struct event *events, size_t count);

/* An event of thread 1. */
#define AT(time, kind_, ...)                                                                       \
	{                                                                                          \
		.time_ns = (time), .tid = 1, .kind = EVENT_##kind_, __VA_ARGS__                    \
	}

#define PROFILE_OF(...)                                                                            \
	stream_profile((struct event[]){ __VA_ARGS__ },                                            \
		       ARRAY_SIZE(((struct event[]){ __VA_ARGS__ })))
