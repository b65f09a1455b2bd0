/* loosen [--rows] FILE...: prints traces or profiles in the form of loose.h, as a seed. */
#include "loose.h"

#include "trace/event_codec.h"

#include <string.h>

static void put_event_rows(byte_array *out, struct wire *content)
{
	CLEANUP(event_decoder_done) struct event_decoder decoder = { 0 };
	uint64_t last_ns = 0;
	struct event event;

	if (!event_decoder_start(&decoder, content))
		exit(1);
	while (event_decoder_next(&decoder, UINT32_MAX, &event, 1) > 0) {
		const uint64_t row[] = { event.kind, event.tid,	     event.time_ns - last_ns,
					 event.arg,  event.probe_ns, event.other };

		for (size_t i = 0; i < ARRAY_SIZE(row); i++)
			wire_put(out, row[i]);
		last_ns = event.time_ns;
	}
}

static void start_block(byte_array *out, uint32_t type)
{
	wire_put_bytes(out, LOOSE_MARK, strlen(LOOSE_MARK));
	wire_put(out, type);
}

static void put_file(byte_array *out, const char *path, bool as_rows)
{
	CLEANUP(fclosep) FILE *stream = fopen(path, "re");
	CLEANUP(block_reader_done) struct block_reader reader = { 0 };
	struct wire *content = &reader.content;

	if (!stream || block_reader_open(&reader, stream, path))
		exit(1);
	wire_put(out, reader.version);
	while (block_read(&reader) == BLOCK_READ) {
		if (as_rows && reader.type == BLOCK_EVENTS) {
			start_block(out, LOOSE_EVENT_ROWS);
			put_event_rows(out, content);
		} else {
			start_block(out, reader.type);
			wire_put_bytes(out, content->next, content->end - content->next);
		}
	}
}

int main(int argc, char **argv)
{
	bool as_rows = argc > 1 && !strcmp(argv[1], "--rows");
	byte_array out = { 0 };

	for (int i = 1 + as_rows; i < argc; i++) {
		if (out.count)
			start_block(&out, LOOSE_NEXT_FILE);
		put_file(&out, argv[i], as_rows);
	}
	if (out.count)
		fwrite(out.items, 1, out.count, stdout);
	ARRAY_FREE(out);
	return 0;
}
