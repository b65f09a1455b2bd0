#include "trace/trace_reader.h"

#include "base/log.h"
#include "base/thread.h"
#include "trace/catalog_codec.h"
#include "trace/event_codec.h"

#include <errno.h>
#include <inttypes.h>

#define LEAST_THREADED_BYTES (32 << 10)

/* The events of one block. */
struct batch {
	struct event_decoder decoder;
	size_t function_count;
	ARRAY(struct event) events;
	uint64_t gaps; /* each stands for at least one lost event */
	bool is_valid;
};

/* One block is decoded on another thread while the sink takes the one before. */
struct trace {
	struct block_reader *reader;
	struct catalog_decoder names;
	struct event_sink sink;
	struct batch waiting, next;
	uint64_t events, gaps;
};

static void batch_done(struct batch *batch)
{
	event_decoder_done(&batch->decoder);
	ARRAY_FREE(batch->events);
}

static void trace_done(struct trace *trace)
{
	batch_done(&trace->waiting);
	batch_done(&trace->next);
}

static void *decode(void *argument)
{
	struct batch *batch = argument;
	ssize_t count = event_decoder_next(&batch->decoder, batch->function_count,
					   batch->events.items, BLOCK_MAX_EVENTS);
	uint64_t gaps = 0;

	batch->is_valid = count >= 0 && !event_decoder_next(&batch->decoder, 0, NULL, 0);
	for (ssize_t i = 0; i < count; i++)
		gaps += batch->events.items[i].kind == EVENT_LOST;
	batch->events.count = MAX(count, 0);
	batch->gaps = gaps;
	return NULL;
}

static int hand_over(struct trace *trace)
{
	struct batch *batch = &trace->waiting;
	size_t count = batch->events.count;

	if (!count)
		return 0;
	batch->events.count = 0;
	trace->events += count;
	trace->gaps += batch->gaps;
	return trace->sink.write(trace->sink.context, batch->events.items, count);
}

static int read_events(struct trace *trace)
{
	struct wire *content = &trace->reader->content;
	bool is_threaded = content->end - content->next >= LEAST_THREADED_BYTES;
	pthread_t decoder;
	int err;

	if (!event_decoder_start(&trace->next.decoder, content))
		return block_damaged(trace->reader, "a block of events is malformed");
	trace->next.function_count = trace->names.catalog->functions.count;
	ARRAY_RESERVE(trace->next.events, BLOCK_MAX_EVENTS);
	is_threaded = is_threaded && start_small_thread(&decoder, decode, &trace->next);
	err = hand_over(trace);
	if (is_threaded)
		pthread_join(decoder, NULL);
	else
		decode(&trace->next);
	SWAP(trace->waiting, trace->next);
	return err || trace->waiting.is_valid ? err
					      : block_damaged(trace->reader, "an event is invalid");
}

static int read_block(struct trace *trace)
{
	switch (trace->reader->type) {
	case BLOCK_CATALOG:
		return hand_over(trace) ?: catalog_decode(&trace->names, trace->reader);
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
	int status, err = 0;

	while (!err && (status = block_read(reader)) == BLOCK_READ)
		err = read_block(&trace);
	err = err ?: status < 0 ? status : hand_over(&trace);
	if (err)
		return err;
	*ret_cut_short = status == BLOCKS_CUT_SHORT;
	return *ret_cut_short ? accept_cut(&trace) : 0;
}
