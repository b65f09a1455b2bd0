#include "trace/script.h"

#include "trace/recorder.h"
#include "trace/script_lines.h"

#define TEXT(literal) literal, sizeof(literal) - 1

struct reading {
	struct catalog *catalog;
	event_array events;
	char logged[1024];
	int err;
};

static struct reading read_script(const char *text, size_t size)
{
	CLEANUP(fclosep) FILE *stream = fopen(memory_file(text, size), "re");
	struct reading reading = { .catalog = catalog_new() };

	reading.err = CATCH_LOG(reading.logged, script_read(stream, "x.events", reading.catalog,
							    recorder(&reading.events)));
	return reading;
}

static void reading_done(struct reading *reading)
{
	catalog_free(reading->catalog);
	ARRAY_FREE(reading->events);
}

static void every_event_is_read(void **state)
{
	static const struct event expected[] = {
		{ 0, 1, EVENT_INSIDE, 3, 0, { 0 } },
		{ 1000, 1, EVENT_CALL, 4, 0, { 0 } },
		{ 2000, 1, EVENT_TAILCALL, 3, 0, { 0 } },
		{ 2000, 1, EVENT_GC_START, 0, 0, { 0 } },
		{ 3000, 1, EVENT_OUT, 0, 0, { 0 } },
		{ 4000, 1, EVENT_IN, 0, 0, { 0 } },
		{ 5000, 1, EVENT_GC_END, 0, 0, { 0 } },
		{ 6000, 2, EVENT_SPAWN, 5, 1, { 0 } },
		{ 6000, INT32_MAX, EVENT_SPAWN, 4, 1, { 0 } },
		{ 7000, 1, EVENT_UNWIND, 2, 0, { 0 } },
		{ 8000, 2, EVENT_IN, 0, 0, { 0 } },
		{ 8000, 2, EVENT_UNWIND, 1, 0, { 0 } },
		{ 9007199254740991000, 1, EVENT_EXIT, 0, 0, { 0 } },
	};
	CLEANUP(reading_done)
	struct reading reading = read_script(
		TEXT("0 1 inside a f\n1 1 call a g\n2 1 tailcall a f\n2 1 gc_start\n3 1 out\n"
		     "4 1 in\n5 1 gc_end\n6 1 spawn 2\n6 1 spawn 2147483647 a g\n7 1 unwind 2\n"
		     "8 2 in\n008 2 return\n9007199254740991 1 exit\n"));

	assert_string_equal(reading.logged, "");
	assert_int_equal(reading.events.count, ARRAY_SIZE(expected));
	assert_same_events(reading.events.items, expected, ARRAY_SIZE(expected));
	assert_string_equal(reading.catalog->objects.items[1].name, "unknown");
	assert_string_equal(reading.catalog->functions.items[5].name, "thread_start");
}

static void layout_makes_no_difference(void **state)
{
	static const char *const scripts[] = {
		"1 7 call a f\n2 7 call a f\n",
		"1 7 call a f\n2 7 call a f",
		"1 7 call a f\r\n2 7 call a f\r\n",
		"1 7 call a f\r\n2 7 call a f\r",
		"\357\273\2771 7 call a f\n\357\273\277# joined\n2 7 call a f\n",
		"\n \t\n\t1\t7  call\ta f \t\n\r\n2 7 call a f\n\n\n",
		"# \"open\n1 7 call a f # why\n2 7 call \"a\" \"\\x66\" #\n",
	};
	static const struct event expected[] = { { 1000, 7, EVENT_CALL, 3, 0, { 0 } },
						 { 2000, 7, EVENT_CALL, 3, 0, { 0 } } };

	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++) {
		CLEANUP(reading_done)
		struct reading reading = read_script(scripts[i], strlen(scripts[i]));

		if (reading.err || reading.events.count != 2)
			fail_msg("script %zu: %s", i, reading.logged);
		assert_same_events(reading.events.items, expected, 2);
		assert_string_equal(reading.catalog->functions.items[3].name, "f");
	}
}

static void names_are_bare_or_quoted(void **state)
{
	static const struct {
		const char *written, *name;
	} cases[] = {
		{ "a#b", "a#b" },
		{ "a\"b\\n", "a\"b\\n" },
		{ "\"f(int, char) # \\\\ \\\"\"", "f(int, char) # \\ \"" },
		{ "\"\\xfF\\x0a1\"", "\377\n1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(freep) char *text = xasprintf("0 1 call app %s\n", cases[i].written);
		CLEANUP(reading_done) struct reading reading = read_script(text, strlen(text));

		assert_string_equal(reading.logged, "");
		assert_string_equal(reading.catalog->functions.items[3].name, cases[i].name);
	}
}

static void errors_name_their_line_and_cause(void **state)
{
	static const struct {
		const char *text;
		size_t size;
		const char *message;
	} cases[] = {
		{ TEXT(""), "x.events holds no events" },
		{ TEXT("# nothing\n"), "x.events holds no events" },
		{ TEXT("\n#\n0 1\n"), "x.events:3: too few fields" },
		{ TEXT("-1 1 out"), ":1: \"-1\" is not a valid TIME_US" },
		{ TEXT("1.5 1 out"), ":1: \"1.5\" is not a valid TIME_US" },
		{ TEXT("\"1\" 1 out"), ":1: \"1\" is not a valid TIME_US" },
		{ TEXT("9007199254740992 1 out"), "is not a valid TIME_US" },
		{ TEXT("18446744073709551617 1 out"), "is not a valid TIME_US" },
		{ TEXT("5 1 out\n4 2 out"), ":2: time goes back from 5 to 4" },
		{ TEXT("0 0 out"), ":1: \"0\" is not a valid TID" },
		{ TEXT("0 2147483648 out"), "is not a valid TID" },
		{ TEXT("0 1 Call a f"), ":1: unknown event \"Call\"" },
		{ TEXT("0 1 \"out\""), ":1: unknown event" },
		{ TEXT("0 1 call f"), ":1: wrong number of fields" },
		{ TEXT("0 1 call a f g h i j"), ":1: wrong number of fields" },
		{ TEXT("0 1 spawn 2 a"), "spawn TID [MOD FUN]" },
		{ TEXT("0 1 call a f\n0 1 return 1"), ":2: wrong number of fields" },
		{ TEXT("0 1 call a \"\""), ":1: a name is empty" },
		{ TEXT("0 1 call a \"f"), ":1: a quote is not closed" },
		{ TEXT("0 1 call a \"f\"g"), ":1: text follows a closing quote" },
		{ TEXT("0 1 call a \"\\n\""), ":1: unknown escape" },
		{ TEXT("0 1 call a \"\\x4"), ":1: unknown escape" },
		{ TEXT("0 1 call a \"\\"), ":1: unknown escape" },
		{ TEXT("0 1 call a \"\\x00\""), ":1: a name cannot hold" },
		{ TEXT("0 1 return"), ":1: thread 1 leaves more frames" },
		{ TEXT("0 1 call a f\n0 1 unwind 0"), ":2: \"0\" is not a valid number of frames" },
		{ TEXT("0 1 call a f\n0 1 tailcall a g\n0 1 unwind 2"),
		  ":3: thread 1 leaves more" },
		{ TEXT("0 1 spawn 2 a f\n0 2 in\n0 2 call a f\n0 2 unwind 2"),
		  ":4: thread 2 leaves" },
		{ TEXT("0 1 tailcall a f"), ":1: thread 1 has no frame" },
		{ TEXT("0 1 call a f\n0 1 inside a g"), ":2: thread 1 has started" },
		{ TEXT("0 1 spawn 2\n0 2 in\n0 2 inside a g"), ":3: thread 2 has started" },
		{ TEXT("0 1 in"), ":1: thread 1 is not scheduled out" },
		{ TEXT("0 1 out\n0 1 out"), ":2: thread 1 is scheduled out" },
		{ TEXT("0 1 spawn 2\n0 2 call a f"), ":2: thread 2 is scheduled out" },
		{ TEXT("0 1 gc_end"), ":1: thread 1 is not collecting" },
		{ TEXT("0 1 gc_start\n0 1 call a f"), ":2: thread 1 is collecting" },
		{ TEXT("0 1 spawn 1"), ":1: thread 1 exists already" },
		{ TEXT("0 2 exit\n0 1 spawn 2"), ":2: thread 2 exists already" },
		{ TEXT("0 1 exit\n0 1 exit"), ":2: thread 1 has exited" },
		{ TEXT("# a\r0 1 out\r"), ":1: lines end in CR alone" },
		{ TEXT("\377\3760\0 \0"), ":1: the script is in UTF-16" },
		{ TEXT("0 1 out\n\177ELF\0"), ":2: a NUL byte" },
		{ TEXT("\211fprofT\n\1\0\0\0"), "leave out --events" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(reading_done)
		struct reading reading = read_script(cases[i].text, cases[i].size);

		assert_message(reading.logged, cases[i].message);
		assert_true(reading.err < 0);
	}
}

static void a_line_may_be_as_long_as_the_limit(void **state)
{
	static const unsigned int lengths[] = { SCRIPT_MAX_LINE, SCRIPT_MAX_LINE + 1,
						3 * SCRIPT_MAX_LINE };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		CLEANUP(freep)
		char *text = xasprintf("0 1 out\n%*s\r\n2 1 out\n", (int)lengths[i], "1 1 in");
		CLEANUP(reading_done) struct reading reading = read_script(text, strlen(text));

		if (lengths[i] > SCRIPT_MAX_LINE)
			assert_message(reading.logged, ":2: the line is over");
		else
			assert_int_equal(reading.events.count, 3);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_is_read),
		cmocka_unit_test(layout_makes_no_difference),
		cmocka_unit_test(names_are_bare_or_quoted),
		cmocka_unit_test(errors_name_their_line_and_cause),
		cmocka_unit_test(a_line_may_be_as_long_as_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
