#include "profile/edits/merge.h"
#include "profile/node_index.h"
#include "texts.h"

#define PARENT 100
#define CHILD 200
#define APP 0

/* Two processes, in each of which main calls parse. */
static int two_processes_setup(void **state)
{
	struct node_index index = { 0 };
	struct sample *sample;
	uint32_t roots[2] = { ROOT };

	sample_setup(state);
	sample = *state;
	index.profile = sample->profile;
	roots[1] = node_index_add_thread(&index, CHILD);
	for (uint32_t i = 0; i < ARRAY_SIZE(roots); i++) {
		uint32_t outer = sample_call(sample, roots[i], MAIN, 1, 2000 - 1000 * i);
		uint32_t inner = sample_call(sample, outer, PARSE, 5, 1000);

		sample_node(sample, outer)->thread = sample_node(sample, inner)->thread = i;
	}
	catalog_name_thread(sample->catalog, PARENT, PARENT, "parent");
	return 0;
}

/* Fails unless the section's sum and all of its edges agree. */
static bool is_exact(const struct table *table, const struct section *section)
{
	enum count_mark count = marks_of_section(table, section).count;

	ARRAY_FOREACH(edge, section->edges)
		assert_int_equal(marks_of_row(table, edge).count, count);
	return count == COUNT_EXACT;
}

static void assert_exact_threads(const struct profile *profile, bool parent, bool child)
{
	CLEANUP(table_freep) struct table *table = table_new(profile);

	assert_int_equal(is_exact(table, &table->threads.items[0]), parent);
	assert_int_equal(is_exact(table, &table->threads.items[1]), child);
	assert_false(is_exact(table, &table->totals));
}

static void gap_spares_other_processes(void **state)
{
	struct sample *sample = *state;

	catalog_add_gap(sample->catalog, CHILD, APP);
	assert_exact_threads(sample->profile, true, false);
	catalog_name_thread(sample->catalog, CHILD, CHILD, "child");
	assert_exact_threads(sample->profile, true, false);
	assert_contains(sample_marks(sample, NO_ID, PARSE).reason, "without its probes");
	assert_contains(sample_report(sample, FORMAT_FPROF),
			" { {app,parse,0},                                 5,    0.001,    0.001}, "
			"    %\n");
}

static void reused_tid_keeps_the_gap_of_its_earlier_process(void **state)
{
	struct sample *sample = *state;

	catalog_name_thread(sample->catalog, CHILD, CHILD, "child");
	catalog_add_gap(sample->catalog, CHILD, APP);
	catalog_name_thread(sample->catalog, CHILD, PARENT, "worker");
	assert_exact_threads(sample->profile, true, false);
}

static void gap_survives_a_merge_with_other_ids(void **state)
{
	CLEANUP(profile_freep) struct profile *sum = profile_new();
	struct sample *sample = *state;

	catalog_add_object(sum->catalog, "first", "");
	catalog_name_thread(sum->catalog, CHILD, 7, "stranger");
	catalog_name_thread(sample->catalog, CHILD, CHILD, "child");
	catalog_add_gap(sample->catalog, CHILD, APP);
	profile_merge(sum, sample->profile);
	assert_exact_threads(sum, true, false);
}

static void gap_without_a_row_is_still_told(void **state)
{
	static const char told[] = "2 processes ran for a time without probes in plugin.so, so";
	struct sample *sample = *state;
	uint32_t plugin = catalog_add_object(sample->catalog, "plugin.so", "");

	for (int i = 0; i < 10; i++)
		catalog_add_gap(sample->catalog, 300 + i % 2, plugin);
	assert_int_equal(sample->catalog->gaps.list.count, 2);
	for (enum report_format format = 0; format < FORMAT_OF_MODE; format++) {
		/* Folded stacks have no place for a note. */
		if (is_text_format(format) && format != FORMAT_FOLDED)
			assert_contains(sample_report(sample, format), told);
	}
	assert_contains(sample_summary(sample, 80), told);
	assert_int_equal(sample_marks(sample, NO_ID, PARSE).count, COUNT_EXACT);
	assert_int_equal(marks_of_section(sample->table, &sample->table->totals).count,
			 COUNT_ESTIMATED);
}

static void collection_shares_the_gap_of_its_collector(void **state)
{
	struct sample *sample = *state;
	uint32_t gc = catalog_add_object(sample->catalog, "libgc.so", "");

	catalog_mark_function(sample->catalog, catalog_add_function(sample->catalog, gc, "collect"),
			      FUNCTION_COLLECTOR, NULL);
	sample_call(sample, ROOT, FUNCTION_GARBAGE_COLLECT, 1, 1000);
	assert_int_equal(sample_marks(sample, NO_ID, FUNCTION_GARBAGE_COLLECT).count, COUNT_EXACT);
	catalog_add_gap(sample->catalog, PARENT, gc);
	assert_int_equal(sample_marks(sample, NO_ID, FUNCTION_GARBAGE_COLLECT).count,
			 COUNT_ESTIMATED);
}

static void too_many_gaps_doubt_every_process(void **state)
{
	struct sample *sample = *state;

	for (uint32_t i = 0; i < 2 * GAPS_MAX; i++)
		catalog_add_gap(sample->catalog, 1000 + i, APP);
	assert_int_equal(sample->catalog->gaps.list.count, GAPS_MAX + 1);
	assert_exact_threads(sample->profile, false, false);
	assert_contains(sample_summary(sample, 80), "At least 65536 processes");
}

#define GAP_TEST(test) cmocka_unit_test_setup_teardown(test, two_processes_setup, sample_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		GAP_TEST(gap_spares_other_processes),
		GAP_TEST(reused_tid_keeps_the_gap_of_its_earlier_process),
		GAP_TEST(gap_survives_a_merge_with_other_ids),
		GAP_TEST(gap_without_a_row_is_still_told),
		GAP_TEST(collection_shares_the_gap_of_its_collector),
		GAP_TEST(too_many_gaps_doubt_every_process),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
