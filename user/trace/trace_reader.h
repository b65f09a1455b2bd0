/* trace_reader: events from a trace file, a block at a time. */
#pragma once

#include "trace/block.h"
#include "trace/catalog.h"
#include "trace/event.h"

/*
 * Reads the trace that @reader has opened into @catalog, which is new, and @sink. A trace cut short
 * gives its whole blocks, a warning and a note, and lacks the facts that come last. Logs a failure.
 */
int trace_read(struct block_reader *reader, struct catalog *catalog, struct event_sink sink,
	       bool *ret_cut_short);
