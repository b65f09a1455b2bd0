/*
 * Writes a synthetic trace that is as hard to compress and to profile as a real one: two threads in
 * bursts, a call graph of thousands of functions with a few hot paths, and jittered times.
 */
#include "base/clock.h"
#include "base/log.h"
#include "trace/trace_writer.h"

#include <ctype.h>

#define LAYERS 12 /* a function calls only those of the next layer */
#define LAYER_WIDTH 250
#define THREADS 2
#define FIRST_TID 41000
#define EMULATED_NS 700
#define STEPPED_NS 8000
#define JITTER_NS 400

struct thread {
	uint32_t tid, depth;
	uint32_t stack[LAYERS];
	uint64_t time_ns;
	bool out;
};

static uint32_t random_below(uint32_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 32) * limit >> 32;
}

/* Three callees, of which the first gets most of the calls. */
static uint32_t choose_callee(const struct thread *thread)
{
	uint32_t caller = thread->depth ? thread->stack[thread->depth - 1] : 0;
	uint32_t choice = random_below(4) ? 0 : 1 + random_below(2);

	return FIRST_REAL_FUNCTION + thread->depth * LAYER_WIDTH +
	       (caller * 31 + choice * 83) % LAYER_WIDTH;
}

static struct event next_event(struct thread *thread)
{
	struct event event = { .tid = thread->tid };

	if (thread->out) {
		event.kind = EVENT_IN;
		thread->time_ns += random_below(2 * NS_PER_MS);
	} else if (!random_below(2000)) {
		event.kind = EVENT_OUT;
	} else if (random_below(LAYERS) >= thread->depth) {
		event.kind = EVENT_CALL;
		event.arg = choose_callee(thread);
		event.probe_ns = event.arg % 3 ? EMULATED_NS : STEPPED_NS;
		thread->stack[thread->depth++] = event.arg;
	} else {
		event.kind = EVENT_UNWIND;
		event.arg = 1;
		event.probe_ns = thread->stack[--thread->depth] % 4 ? EMULATED_NS : STEPPED_NS;
	}
	thread->out = event.kind == EVENT_OUT;
	thread->time_ns += event.probe_ns + random_below(JITTER_NS);
	event.time_ns = thread->time_ns;
	return event;
}

static void add_functions(struct catalog *catalog)
{
	uint32_t object = catalog_add_object(catalog, "synthetic", "");

	for (uint32_t i = 0; i < LAYERS * LAYER_WIDTH; i++) {
		CLEANUP(freep)
		char *name = xasprintf("layer%u_step%u", i / LAYER_WIDTH, i % LAYER_WIDTH);

		catalog_add_function(catalog, object, name);
	}
}

static int write_trace(FILE *stream, const char *path, uint64_t count)
{
	CLEANUP(catalog_freep) struct catalog *catalog = catalog_new();
	CLEANUP(trace_writer_freep)
	struct trace_writer *writer = trace_writer_new(stream, path, catalog);
	struct event_sink sink = trace_writer_sink(writer);
	struct thread threads[THREADS], *thread = threads;

	add_functions(catalog);
	for (uint32_t i = 0; i < THREADS; i++) {
		threads[i] = (struct thread){ .tid = FIRST_TID + i, .time_ns = 1000 * NS_PER_S };
		catalog_name_thread(catalog, threads[i].tid, FIRST_TID, "worker");
	}
	for (uint64_t i = 0; i < count; i++) {
		struct event event = next_event(thread);
		int err = sink.write(sink.context, &event, 1);

		if (err)
			return err;
		/* The thread that is behind goes next, so that their clocks stay together. */
		if (random_below(4))
			continue;
		for (struct thread *other = threads; other < threads + THREADS; other++) {
			if (other->time_ns < thread->time_ns)
				thread = other;
		}
	}
	return trace_writer_finish(writer);
}

int main(int argc, char **argv)
{
	CLEANUP(fclosep) FILE *stream = NULL;
	uint64_t count = 0;
	char *end = NULL;

	if (argc == 3 && isdigit((unsigned char)argv[1][0]))
		count = strtoull(argv[1], &end, 10);
	if (!end || *end) {
		fputs("usage: make_trace EVENTS FILE\n", stderr);
		return 2;
	}
	stream = fopen(argv[2], "we");
	if (!stream) {
		log_failure("cannot create %s: %m; name a file that you may write", argv[2]);
		return 1;
	}
	return write_trace(stream, argv[2], count) ? 1 : 0;
}
