#include "trace/catalog.h"

#include "trace/harness.h"

static void functions_are_found_by_object_and_name(void **state)
{
	CLEANUP(catalog_freep) struct catalog *catalog = catalog_new();
	uint32_t app = catalog_add_object(catalog, "app", "ab12");
	uint32_t lib = catalog_add_object(catalog, "lib", NULL);

	assert_int_equal(catalog_add_object(catalog, "app", ""), app);
	assert_string_equal(catalog->objects.items[lib].build_id, "");
	assert_int_equal(catalog_add_function(catalog, app, "suspend"), FIRST_REAL_FUNCTION);
	assert_int_equal(catalog_add_function(catalog, lib, "suspend"), FIRST_REAL_FUNCTION + 1);
	assert_int_equal(catalog_add_function(catalog, app, "suspend"), FIRST_REAL_FUNCTION);
	assert_int_equal(catalog_add_function(catalog, NO_ID, "suspend"), FUNCTION_SUSPEND);
}

static void huge_names_are_cut_but_stay_apart(void **state)
{
	CLEANUP(catalog_freep) struct catalog *catalog = catalog_new();
	CLEANUP(freep) char *one = xasprintf("%*s", CATALOG_MAX_TEXT + 9, "one");
	CLEANUP(freep) char *two = xasprintf("%*s", CATALOG_MAX_TEXT + 9, "two");
	uint32_t app = catalog_add_object(catalog, "app", "");
	uint32_t id = catalog_add_function(catalog, app, one);

	assert_int_equal(strlen(catalog->functions.items[id].name), CATALOG_MAX_TEXT);
	assert_int_not_equal(catalog_add_function(catalog, app, two), id);
	assert_int_equal(catalog_add_function(catalog, app, one), id);
}

static void marks_add_up_and_the_first_reason_stays(void **state)
{
	CLEANUP(catalog_freep) struct catalog *catalog = catalog_new();
	uint32_t id = catalog_add_function(catalog, catalog_add_object(catalog, "app", ""), "f");

	catalog_mark_function(catalog, id, FUNCTION_COLLECTOR, NULL);
	catalog_mark_function(catalog, id, FUNCTION_PARTIAL, "first");
	catalog_mark_function(catalog, id, FUNCTION_PARTIAL, "second");
	assert_int_equal(catalog->functions.items[id].flags, FUNCTION_COLLECTOR | FUNCTION_PARTIAL);
	assert_string_equal(catalog->functions.items[id].reason, "first");
}

static void renaming_a_thread_takes_no_more_memory(void **state)
{
	CLEANUP(catalog_freep) struct catalog *catalog = catalog_new();

	for (int i = 0; i < 100; i++)
		catalog_name_thread(catalog, 8, 7, i % 2 ? "odd" : "even");
	assert_string_equal(catalog_find_thread(catalog, 8)->comm, "odd");
	assert_null(catalog_find_thread(catalog, 7));
	assert_int_equal(catalog->changed_threads.count, 1);
}

static void notes_are_unique_and_admit_their_limit(void **state)
{
	CLEANUP(catalog_freep) struct catalog *catalog = catalog_new();

	for (int i = 0; i < 3 * CATALOG_MAX_NOTES; i++) {
		CLEANUP(freep) char *note = xasprintf("%d", i / 2);

		catalog_add_note(catalog, note);
	}
	assert_int_equal(catalog->facts.notes.count, CATALOG_MAX_NOTES);
	assert_string_equal(catalog->facts.notes.items[1], "1");
	assert_non_null(strstr(ARRAY_LAST(catalog->facts.notes), "more notes"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_are_found_by_object_and_name),
		cmocka_unit_test(huge_names_are_cut_but_stay_apart),
		cmocka_unit_test(marks_add_up_and_the_first_reason_stays),
		cmocka_unit_test(renaming_a_thread_takes_no_more_memory),
		cmocka_unit_test(notes_are_unique_and_admit_their_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
