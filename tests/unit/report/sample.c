#include "sample.h"

int sample_setup(void **state)
{
	static const char *const names[] = { "main", "parse", "hash" };
	struct sample *sample = NEW(struct sample);
	uint32_t object;

	sample->profile = profile_new();
	sample->catalog = sample->profile->catalog;
	sample->catalog->facts.captured = true;
	object = catalog_add_object(sample->catalog, "app", "");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		catalog_add_function(sample->catalog, object, names[i]);
	ARRAY_PUSH(sample->profile->threads,
		   (struct profile_thread){ .tid = 100, .initial_calls = { NO_ID, NO_ID } });
	ARRAY_PUSH(sample->profile->nodes, (struct profile_node){ .parent = NO_ID });
	*state = sample;
	return 0;
}

int sample_teardown(void **state)
{
	struct sample *sample = *state;

	table_free(sample->table);
	profile_free(sample->profile);
	free(sample->text);
	free(sample);
	return 0;
}

struct profile_node *sample_node(struct sample *sample, uint32_t node)
{
	return &sample->profile->nodes.items[node];
}

uint32_t sample_call(struct sample *sample, uint32_t parent, uint32_t function, uint64_t calls,
		     uint64_t self_ns)
{
	struct profile_node node = {
		.parent = parent,
		.caller = sample_node(sample, parent)->function,
		.function = function,
		.calls = calls,
		.self_ns = self_ns,
	};

	ARRAY_PUSH(sample->profile->nodes, node);
	return sample->profile->nodes.count - 1;
}

const struct table *sample_table(struct sample *sample)
{
	table_free(sample->table);
	sample->table = table_new(sample->profile);
	return sample->table;
}

struct row sample_row(struct sample *sample, uint32_t caller, uint32_t function)
{
	const struct table *table = sample_table(sample);
	struct row sum = { .caller = caller, .function = function };

	ARRAY_FOREACH(edge, table->totals.edges) {
		if (edge->function == function && (caller == NO_ID || edge->caller == caller))
			row_add(&sum, edge);
	}
	return sum;
}

struct marks sample_marks(struct sample *sample, uint32_t caller, uint32_t function)
{
	struct row row = sample_row(sample, caller, function);

	return marks_of_row(sample->table, &row);
}
