#include "sample.h"

#include "report/stacks.h"

#define SEEDS 200
#define FUNCTIONS 9
#define THREADS 3

static uint32_t random_below(unsigned int *seed, uint32_t limit)
{
	return rand_r(seed) % limit;
}

static bool is_on_path(const struct profile *profile, uint32_t node, uint32_t function)
{
	for (; node != NO_ID; node = profile->nodes.items[node].parent) {
		if (profile->nodes.items[node].function == function)
			return true;
	}
	return false;
}

static void add_random_node(struct sample *sample, unsigned int *seed, bool has_causes)
{
	struct profile *profile = sample->profile;
	uint32_t parent = random_below(seed, profile->nodes.count), id;
	const struct profile_node above = *sample_node(sample, parent);
	uint32_t function =
		random_below(seed, 4) ? MAIN + random_below(seed, FUNCTIONS) : FUNCTION_SUSPEND;
	struct profile_node *node;

	if (above.function == FUNCTION_SUSPEND || above.flags & NODE_INNER)
		return;
	id = sample_call(sample, parent, function, 1 + random_below(seed, 9),
			 random_below(seed, 20000));
	node = sample_node(sample, id);
	node->thread = above.thread;
	node->flags = is_on_path(profile, parent, function) ? NODE_INNER : 0;
	if (function == FUNCTION_SUSPEND && has_causes)
		waits_add(&profile->waits,
			  (struct wait){ .node = id,
					 .cause = WAIT_LOCK + random_below(seed, 2),
					 .count = 1,
					 .time_ns = node->self_ns / 2 });
}

static void fill(struct sample *sample, unsigned int seed)
{
	bool has_causes = seed % 2;

	for (uint32_t i = SAMPLE_FUNCTION_COUNT; i < MAIN + FUNCTIONS; i++)
		catalog_add_function(sample->catalog, 0, (char[]){ (char)('a' + i), 0 });
	for (uint32_t i = 1; i < THREADS; i++) {
		ARRAY_PUSH(sample->profile->threads,
			   (struct profile_thread){ .tid = 100 + i,
						    .initial_calls = { NO_ID, NO_ID } });
		ARRAY_PUSH(sample->profile->nodes,
			   (struct profile_node){ .parent = NO_ID, .thread = i });
	}
	for (uint32_t count = random_below(&seed, 300); count; count--)
		add_random_node(sample, &seed, has_causes);
}

static void assert_well_formed(const stack_array *nodes, enum time_choice times)
{
	CLEANUP(freep) struct stack_weight *sums = xcalloc(nodes->count, sizeof(*sums));
	CLEANUP(freep) uint32_t *last_at_depth = xcalloc(nodes->count, sizeof(uint32_t));
	CLEANUP(idmap_clear) struct idmap seen = { 0 };

	for (size_t i = 1; i < nodes->count; i++) {
		const struct stack_node *node = &nodes->items[i];
		const struct stack_node *before = &nodes->items[last_at_depth[node->depth]];
		uint64_t key = idmap_pair(node->parent, node->id * 8 + node->kind);

		assert_in_range(node->depth, 1, nodes->items[i - 1].depth + 1);
		assert_int_equal(node->parent, last_at_depth[node->depth - 1]);
		assert_int_equal(idmap_number(&seen, key), i - 1);
		if (before->parent == node->parent && node->kind != STACK_OTHER)
			assert_true(stack_time_us(&before->total, times) >=
				    stack_time_us(&node->total, times));
		last_at_depth[node->depth] = i;
		sums[node->parent].calls += node->total.calls;
		sums[node->parent].cpu_us += node->total.cpu_us;
		sums[node->parent].wait_us += node->total.wait_us;
	}
	for (size_t i = 0; i < nodes->count; i++) {
		const struct stack_node *node = &nodes->items[i];

		assert_int_equal(node->total.calls, node->own.calls + sums[i].calls);
		assert_int_equal(node->total.cpu_us, node->own.cpu_us + sums[i].cpu_us);
		assert_int_equal(node->total.wait_us, node->own.wait_us + sums[i].wait_us);
	}
}

static size_t count_frames(const stack_array *nodes)
{
	size_t count = 0;

	ARRAY_FOREACH(node, *nodes)
		count += node->kind == STACK_FUNCTION || node->kind == STACK_WAIT;
	return count;
}

static void check_limits(struct sample *sample, unsigned int seed)
{
	const struct table *table = sample_table(sample);
	struct report_options options = { .times = seed % 3 };
	struct stack_query query = { &options, .by_thread = seed % 5 < 2, .by_time = seed % 7 < 3 };
	size_t all = 0;

	for (query.limit = 0; query.limit < 400; query.limit = 3 * query.limit + 1) {
		stack_array nodes = stacks_of(table, &query);
		const struct stack_weight *total = &nodes.items[0].total;

		all = query.limit ? all : count_frames(&nodes);
		assert_well_formed(&nodes, query.by_time ? options.times : TIMES_BOTH);
		assert_int_equal(count_frames(&nodes), MIN(all, query.limit ?: all));
		assert_int_equal(total->cpu_us, table->totals.own_us);
		assert_int_equal(total->wait_us, table->totals.suspended_us);
		assert_int_equal(total->calls, table->totals.cnt - table->totals.suspensions);
		ARRAY_FREE(nodes);
	}
}

static void check_focus(struct sample *sample, unsigned int seed)
{
	const struct table *table = sample_table(sample);
	uint32_t function = MAIN + seed % FUNCTIONS;
	char *name = sample->catalog->functions.items[function].name;
	struct report_options options = { .focus = { &name, 1, 1 } };
	stack_array nodes = stacks_of(table, &(struct stack_query){ .options = &options });
	uint64_t acc_us = 0;

	ARRAY_FOREACH(edge, table->totals.edges)
		acc_us += edge->function == function ? edge->acc_us : 0;
	assert_well_formed(&nodes, TIMES_BOTH);
	assert_int_equal(stack_time_us(&nodes.items[0].total, TIMES_BOTH), acc_us);
	ARRAY_FREE(nodes);

	options.top = 1 + seed % 9;
	nodes = stacks_of(table, &(struct stack_query){ .options = &options, .limit = 6 });
	assert_well_formed(&nodes, TIMES_BOTH);
	assert_true(count_frames(&nodes) <= 6);
	assert_int_equal(stack_time_us(&nodes.items[0].total, TIMES_BOTH), acc_us);
	ARRAY_FREE(nodes);
}

static void for_each_seed(void (*check)(struct sample *sample, unsigned int seed))
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		void *sample;

		sample_setup(&sample);
		fill(sample, seed);
		check(sample, seed);
		sample_teardown(&sample);
	}
}

static void any_limit_keeps_the_totals_and_the_order(void **state)
{
	for_each_seed(check_limits);
}

static void focus_leaves_the_functions_acc(void **state)
{
	for_each_seed(check_focus);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_limit_keeps_the_totals_and_the_order),
		cmocka_unit_test(focus_leaves_the_functions_acc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
