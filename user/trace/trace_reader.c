#include "trace/trace_reader.h"

#include "base/log.h"
#include "trace/catalog_codec.h"
#include "trace/event_codec.h"

#include <errno.h>
#include <inttypes.h>

#define BATCH_EVENTS 512 /* half of a first-level cache */

struct trace {
	struct block_reader *reader;
	struct catalog_decoder names;
	struct event_decoder decoder;
	struct event_sink sink;
	uint64_t events;
	uint64_t gaps; /* each stands for at least one lost event */
};

static void trace_done(struct trace *trace)
{
	event_decoder_done(&trace->decoder);
}

static int read_events(struct trace *trace)
{
	size_t function_count = trace->names.catalog->functions.count;
	struct event events[BATCH_EVENTS];
	ssize_t count;

	if (!event_decoder_start(&trace->decoder, &trace->reader->content))
		return block_damaged(trace->reader, "a block of events is malformed");
	while ((count = event_decoder_next(&trace->decoder, function_count, events,
					   BATCH_EVENTS))) {
		int err;

		if (count < 0)
			return block_damaged(trace->reader, "an event is invalid");
		trace->events += count;
		for (ssize_t i = 0; i < count; i++)
			trace->gaps += events[i].kind == EVENT_LOST;
		err = trace->sink.write(trace->sink.context, events, count);
		if (err)
			return err;
	}
	return 0;
}

static int read_block(struct trace *trace)
{
	switch (trace->reader->type) {
	case BLOCK_CATALOG:
		return catalog_decode(&trace->names, trace->reader);
	case BLOCK_EVENTS:
		return read_events(trace);
	default:
		return block_damaged(trace->reader, "a block does not belong in a trace");
	}
}

static int accept_cut(struct trace *trace)
{
	struct catalog *catalog = trace->names.catalog;

	if (!trace->reader->blocks)
		return log_error(
			-ENODATA,
			"%s is cut short before its first whole block; copy or capture it again",
			trace->reader->path);
	log_warning("%s is cut short; using the %" PRIu64 " events in its whole blocks",
		    trace->reader->path, trace->events);
	catalog_add_note(catalog, "The trace was cut short: the figures cover only the start of "
				  "the capture, and calls that were open at the cut end there.");
	catalog->facts.lost_events = MAX(catalog->facts.lost_events, trace->gaps);
	return 0;
}

int trace_read(struct block_reader *reader, struct catalog *catalog, struct event_sink sink,
	       bool *ret_cut_short)
{
	CLEANUP(trace_done)
	struct trace trace = { .reader = reader, .names.catalog = catalog, .sink = sink };
	int status;

	while ((status = block_read(reader)) == BLOCK_READ) {
		int err = read_block(&trace);

		if (err)
			return err;
	}
	if (status < 0)
		return status;
	*ret_cut_short = status == BLOCKS_CUT_SHORT;
	return *ret_cut_short ? accept_cut(&trace) : 0;
}
