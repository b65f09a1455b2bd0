/* recorder: a sink that keeps its events. */
#pragma once

#include "trace/event.h"
#include "trace/harness.h"

typedef ARRAY(struct event) event_array;

static inline void event_array_done(event_array *events)
{
	ARRAY_FREE(*events);
}

static inline int record_events(void *context, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(*(event_array *)context, events[i]);
	return 0;
}

static inline struct event_sink recorder(event_array *events)
{
	return (struct event_sink){ .write = record_events, .context = events };
}

static inline void assert_same_events(const struct event *a, const struct event *b, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (a[i].time_ns != b[i].time_ns || a[i].tid != b[i].tid ||
		    a[i].kind != b[i].kind || a[i].arg != b[i].arg || a[i].other != b[i].other ||
		    a[i].probe_ns != b[i].probe_ns)
			fail_msg("event %zu differs", i);
	}
}
