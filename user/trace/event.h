/*
 * event: what a thread did, in fprof's terms. Captures, traces and event scripts all give these.
 *
 * The events of one thread come in order of time. Those of different threads need not.
 */
#pragma once

#include "base/macros.h"
#include "trace/catalog.h"

/* The values are stored in trace files: add at the end. */
enum event_kind {
	EVENT_CALL,	/* arg: function. Pushes a frame and counts a call */
	EVENT_TAILCALL, /* arg: function. The new frame joins the top frame's tail chain */
	EVENT_INSIDE,	/* arg: function. Pushes a frame whose call was not seen; counts nothing */
	EVENT_UNWIND,	/* arg: how many frames return; a tail chain is one frame */
	EVENT_OUT,	/* scheduled out */
	EVENT_IN,	/* scheduled in */
	EVENT_GC_START,
	EVENT_GC_END,
	EVENT_SPAWN,  /* tid: the new thread. arg: its entry function. other: the parent's tid */
	EVENT_EXIT,   /* all frames close. The tid may then be used again by a new thread */
	EVENT_LOST,   /* some of the thread's events since its last one are missing */
	EVENT_MISSED, /* no thread. arg: function. other: how many of its probe hits were lost */
	EVENT_KIND_COUNT
};

struct event {
	uint64_t time_ns;
	uint32_t tid;
	uint32_t kind; /* enum event_kind */
	uint32_t arg;
	uint32_t other;
	uint32_t probe_ns; /* how much of the time since the thread's last event went on probes */
};

/* Where events go. write() returns 0, or a negative errno that it has logged. */
struct event_sink {
	int (*write)(void *context, const struct event *events, size_t count);
	void *context;
};

/* Whether arg is a function, which must then be a real one in the catalog. */
static inline bool event_names_function(uint32_t kind)
{
	const uint64_t kinds = 1ULL << EVENT_CALL | 1ULL << EVENT_TAILCALL | 1ULL << EVENT_INSIDE |
			       1ULL << EVENT_SPAWN | 1ULL << EVENT_MISSED;

	return kind < EVENT_KIND_COUNT && (kinds >> kind & 1);
}

/* Whether tid and time_ns mean anything. */
static inline bool event_has_thread(uint32_t kind)
{
	return kind != EVENT_MISSED;
}

static inline bool event_is_valid(const struct event *event, size_t function_count)
{
	bool is_real = (event->arg >= FIRST_REAL_FUNCTION) & (event->arg < function_count);

	/* Without a branch on the kind, which no processor can predict. */
	return (event->kind < EVENT_KIND_COUNT) & (is_real | !event_names_function(event->kind));
}
