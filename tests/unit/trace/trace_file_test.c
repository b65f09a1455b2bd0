#include "base/clock.h"
#include "trace/recorder.h"
#include "trace/trace_reader.h"
#include "trace/trace_writer.h"

#include <errno.h>

struct writing {
	struct catalog *catalog;
	struct trace_writer *writer;
	FILE *stream;
	struct bytes file; /* as far as it was flushed */
	event_array events;
};

struct reading {
	struct catalog *catalog;
	event_array events;
	char logged[1024];
	bool cut_short;
	int err;
};

static struct writing *writing_new(void)
{
	struct writing *writing = NEW(struct writing);

	writing->catalog = catalog_new();
	catalog_add_function(writing->catalog, catalog_add_object(writing->catalog, "app", ""),
			     "main");
	writing->stream = open_memstream(&writing->file.data, &writing->file.size);
	writing->writer = trace_writer_new(writing->stream, "x.trace", writing->catalog);
	return writing;
}

static void writing_free(struct writing *writing)
{
	trace_writer_free(writing->writer);
	fclose(writing->stream);
	bytes_done(&writing->file);
	catalog_free(writing->catalog);
	ARRAY_FREE(writing->events);
	free(writing);
}
DEFINE_CLEANUP(struct writing *, writing_free)

static void emit(struct writing *writing, struct event event)
{
	struct event_sink sink = trace_writer_sink(writing->writer);

	ARRAY_PUSH(writing->events, event);
	assert_int_equal(sink.write(sink.context, &event, 1), 0);
}

static void emit_call(struct writing *writing, uint64_t time_ns, uint32_t function)
{
	emit(writing,
	     (struct event){ .time_ns = time_ns, .tid = 7, .kind = EVENT_CALL, .arg = function });
}

/* A whole trace, whose times are jittered as a capture's are. */
static struct writing *write_calls(size_t count)
{
	struct writing *writing = writing_new();
	uint64_t seed = 1, time_ns = 5000 * NS_PER_S;

	for (size_t i = 0; i < count; i++) {
		bool is_call = random_below(&seed, 2);

		time_ns += 700 + random_below(&seed, 500);
		emit(writing, (struct event){ .time_ns = time_ns,
					      .tid = 4000000 + random_below(&seed, 4),
					      .kind = is_call ? EVENT_CALL : EVENT_UNWIND,
					      .arg = is_call ? FIRST_REAL_FUNCTION : 1,
					      .probe_ns = random_below(&seed, 3) ? 700 : 8000 });
	}
	assert_int_equal(trace_writer_finish(writing->writer), 0);
	return writing;
}

static struct reading read_trace(const char *data, size_t size)
{
	CLEANUP(fclosep) FILE *stream = fopen(memory_file(data, size), "re");
	CLEANUP(block_reader_done) struct block_reader reader = { 0 };
	struct reading reading = { .catalog = catalog_new() };

	reading.err = CATCH_LOG(reading.logged, block_reader_open(&reader, stream, "x.trace")
							?: trace_read(&reader, reading.catalog,
								      recorder(&reading.events),
								      &reading.cut_short));
	return reading;
}

static void reading_done(struct reading *reading)
{
	catalog_free(reading->catalog);
	ARRAY_FREE(reading->events);
}

static void assert_reads_back(const struct writing *writing)
{
	CLEANUP(reading_done)
	struct reading reading = read_trace(writing->file.data, writing->file.size);

	assert_string_equal(reading.logged, "");
	assert_int_equal(reading.events.count, writing->events.count);
	assert_same_events(reading.events.items, writing->events.items, reading.events.count);
}

static uint64_t random_size(uint64_t *seed)
{
	uint64_t bits = random_next(seed);

	return bits >> random_below(seed, 64);
}

static void any_field_values_come_back(void **state)
{
	CLEANUP(writing_freep) struct writing *writing = writing_new();
	uint64_t seed = 2;

	for (int i = 0; i < 3000; i++) {
		struct event event = { .kind = random_below(&seed, EVENT_KIND_COUNT) };

		event.time_ns = random_size(&seed);
		event.tid = random_size(&seed);
		event.arg =
			event_names_function(event.kind) ? FIRST_REAL_FUNCTION : random_size(&seed);
		event.other = event_is_tally(event.kind) ? FIRST_REAL_FUNCTION : random_size(&seed);
		event.probe_ns = random_size(&seed);
		emit(writing, event);
	}
	assert_int_equal(trace_writer_finish(writing->writer), 0);
	assert_reads_back(writing);
}

static void a_trace_may_have_no_events(void **state)
{
	CLEANUP(writing_freep) struct writing *writing = write_calls(0);

	assert_reads_back(writing);
}

static void a_long_trace_takes_under_four_bytes_an_event(void **state)
{
	CLEANUP(writing_freep) struct writing *writing = write_calls(300000);

	assert_reads_back(writing);
	assert_in_range(writing->file.size, 1, 4 * writing->events.count);
}

static void a_catalog_may_outgrow_a_block(void **state)
{
	CLEANUP(writing_freep) struct writing *writing = writing_new();

	for (int i = 0; i < 10; i++) {
		CLEANUP(freep) char *name = xasprintf("%*d", CATALOG_MAX_TEXT + i, i);

		emit_call(writing, 1, catalog_add_function(writing->catalog, 0, name));
	}
	assert_int_equal(trace_writer_finish(writing->writer), 0);
	assert_reads_back(writing);
}

static void a_killed_capture_keeps_all_but_its_last_second(void **state)
{
	CLEANUP(writing_freep) struct writing *writing = writing_new();
	struct catalog *catalog = writing->catalog;
	uint32_t late;

	catalog->facts.host = xstrdup("db1");
	catalog_name_thread(catalog, 7, 7, "before");
	emit_call(writing, 1 * NS_PER_S, FIRST_REAL_FUNCTION);
	emit_call(writing, 2 * NS_PER_S, FIRST_REAL_FUNCTION);

	late = catalog_add_function(catalog, catalog_add_object(catalog, "plugin", "0f"), "late");
	catalog_mark_function(catalog, FIRST_REAL_FUNCTION, FUNCTION_PARTIAL, "why");
	catalog_name_thread(catalog, 7, 7, "after");
	catalog_add_gap(catalog, 7, 1);
	catalog->facts.lost_events = 12;
	emit_call(writing, 3 * NS_PER_S, late);
	emit_call(writing, 4 * NS_PER_S, late);
	emit_call(writing, 4 * NS_PER_S + 1, late);

	CLEANUP(reading_done)
	struct reading reading = read_trace(writing->file.data, writing->file.size);

	assert_message(reading.logged, "warning: x.trace is cut short");
	assert_int_equal(reading.events.count, 4);
	assert_string_equal(reading.catalog->facts.host, "db1");
	assert_int_equal(reading.catalog->facts.lost_events, 12);
	assert_string_equal(reading.catalog->functions.items[late].name, "late");
	assert_string_equal(reading.catalog->functions.items[FIRST_REAL_FUNCTION].reason, "why");
	assert_string_equal(catalog_find_thread(reading.catalog, 7)->comm, "after");
	assert_true(gaps_in_object(&reading.catalog->gaps, 7, 1));
}

static void an_idle_capture_still_writes_its_block(void **state)
{
	CLEANUP(writing_freep) struct writing *writing = writing_new();
	struct event_sink sink = trace_writer_sink(writing->writer);

	emit_call(writing, 1, FIRST_REAL_FUNCTION);
	sleep(1);
	assert_int_equal(sink.write(sink.context, NULL, 0), 0);

	CLEANUP(reading_done)
	struct reading reading = read_trace(writing->file.data, writing->file.size);

	assert_int_equal(reading.events.count, 1);
}

static void every_cut_gives_a_start_of_the_events(void **state)
{
	CLEANUP(writing_freep) struct writing *writing = write_calls(400);
	bool was_readable = false;
	size_t most = 0;

	for (size_t size = 1; size < writing->file.size; size++) {
		CLEANUP(reading_done) struct reading reading = read_trace(writing->file.data, size);

		assert_message(reading.logged, "cut short");
		if (reading.err && !was_readable)
			continue;
		was_readable = true;
		assert_true(!reading.err && reading.cut_short);
		assert_int_equal(reading.catalog->facts.notes.count, 1);
		assert_in_range(reading.events.count, most, writing->events.count);
		most = reading.events.count;
		assert_same_events(reading.events.items, writing->events.items, most);
	}
	assert_int_equal(most, writing->events.count);
}

static void damage_to_any_byte_is_refused(void **state)
{
	CLEANUP(writing_freep) struct writing *writing = write_calls(400);

	for (size_t i = 0; i < writing->file.size; i++) {
		writing->file.data[i] ^= 1 << i % 8;

		CLEANUP(reading_done)
		struct reading reading = read_trace(writing->file.data, writing->file.size);

		assert_true(reading.err < 0);
		assert_message(reading.logged, i < 12 ? "x.trace is" : "x.trace is damaged");
		writing->file.data[i] ^= 1 << i % 8;
	}
}

static void the_remedy_for_late_damage_works(void **state)
{
	CLEANUP(writing_freep) struct writing *writing = write_calls(1000);
	const char *command;

	writing->file.data[writing->file.size / 2] ^= 1;

	CLEANUP(reading_done)
	struct reading damaged = read_trace(writing->file.data, writing->file.size);

	command = strstr(damaged.logged, "head -c ");
	assert_non_null(command);

	CLEANUP(reading_done)
	struct reading rescued =
		read_trace(writing->file.data, strtoul(command + strlen("head -c "), NULL, 10));

	assert_int_equal(rescued.err, 0);
	assert_in_range(rescued.events.count, 200, 500);
}

static void a_full_disk_is_reported_once(void **state)
{
	CLEANUP(catalog_freep) struct catalog *catalog = catalog_new();
	CLEANUP(fclosep) FILE *stream = fopen("/dev/full", "we");
	CLEANUP(trace_writer_freep)
	struct trace_writer *writer = trace_writer_new(stream, "x.trace", catalog);
	struct event_sink sink = trace_writer_sink(writer);
	struct event events[] = { { .time_ns = 0, .kind = EVENT_OUT },
				  { .time_ns = 2 * NS_PER_S, .kind = EVENT_IN } };
	char logged[1024];

	assert_int_equal(CATCH_LOG(logged, sink.write(sink.context, events, 2)), -ENOSPC);
	assert_message(logged, "cannot write x.trace: No space left");
	assert_int_equal(CATCH_LOG(logged, trace_writer_finish(writer)), -ENOSPC);
	assert_string_equal(logged, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_field_values_come_back),
		cmocka_unit_test(a_trace_may_have_no_events),
		cmocka_unit_test(a_long_trace_takes_under_four_bytes_an_event),
		cmocka_unit_test(a_catalog_may_outgrow_a_block),
		cmocka_unit_test(a_killed_capture_keeps_all_but_its_last_second),
		cmocka_unit_test(an_idle_capture_still_writes_its_block),
		cmocka_unit_test(every_cut_gives_a_start_of_the_events),
		cmocka_unit_test(damage_to_any_byte_is_refused),
		cmocka_unit_test(the_remedy_for_late_damage_works),
		cmocka_unit_test(a_full_disk_is_reported_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
