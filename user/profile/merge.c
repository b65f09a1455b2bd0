/* Parents come before their children, so one pass in order finds each node's counterpart. */
#include "profile/merge.h"

#include "base/log.h"
#include "profile/folding.h"
#include "trace/facts.h"

#include <string.h>

struct merge {
	struct profile *into;
	const struct profile *from;
	struct node_index index;
	struct idmap roots; /* of `into`, by tid */
	/* From an id in `from` to the one in `into`. */
	u32_array objects, functions, nodes;
};

static void merge_object(struct merge *merge, const struct catalog_object *object)
{
	struct catalog *catalog = merge->into->catalog;
	uint32_t id = catalog_add_object(catalog, object->name, object->build_id);
	const char *build_id = catalog->objects.items[id].build_id;

	ARRAY_PUSH(merge->objects, id);
	if (*build_id && *object->build_id && strcmp(build_id, object->build_id) != 0) {
		CLEANUP(freep)
		char *note = xasprintf("Different builds of %s are added together.", object->name);

		catalog_add_note(catalog, note);
	}
}

static void merge_catalog(struct merge *merge)
{
	const struct catalog *from = merge->from->catalog;
	struct catalog *into = merge->into->catalog;

	for (size_t i = 0; i < from->objects.count; i++)
		merge_object(merge, &from->objects.items[i]);
	for (size_t i = 0; i < from->functions.count; i++) {
		const struct catalog_function *function = &from->functions.items[i];
		uint32_t object = function->object;
		uint32_t id = catalog_add_function(
			into, object == NO_ID ? NO_ID : merge->objects.items[object],
			function->name);

		catalog_mark_function(into, id, function->flags, function->reason);
		catalog_set_source(into, id, function->file, function->line);
		ARRAY_PUSH(merge->functions, id);
	}
	for (size_t i = 0; i < from->threads.count; i++) {
		const struct catalog_thread *thread = &from->threads.items[i];

		if (!catalog_find_thread(into, thread->tid))
			catalog_name_thread(into, thread->tid, thread->pid, thread->comm);
		if (catalog_pid_of(into, thread->tid) != catalog_pid_of(from, thread->tid))
			catalog_share_thread(into, thread->tid);
	}
	ARRAY_FOREACH(gap, from->gaps.list)
		catalog_add_gap(into, gap->pid, merge->objects.items[gap->object]);
	for (size_t i = 0; i < from->facts.notes.count; i++)
		catalog_add_note(into, from->facts.notes.items[i]);
	facts_merge(&into->facts, &from->facts);
}

static uint32_t function_in_sum(const struct merge *merge, uint32_t function)
{
	return function == NO_ID ? NO_ID : merge->functions.items[function];
}

static void index_tree(struct merge *merge)
{
	const struct profile *into = merge->into;

	profile_find_roots(into, &merge->roots);
	for (size_t i = 0; i < into->nodes.count; i++) {
		if (into->nodes.items[i].parent != NO_ID)
			node_index_insert(&merge->index, i);
	}
}

/* Returns the thread's root. The first spawn that is known stays. */
static uint32_t merge_thread(struct merge *merge, const struct profile_thread *from)
{
	uint32_t root = idmap_get(&merge->roots, profile_thread_key(from));
	bool is_new = root == NO_ID;
	struct profile_thread *into;

	if (is_new)
		root = node_index_add_thread(&merge->index, from->tid);
	into = &merge->into->threads.items[merge->into->nodes.items[root].thread];
	if (from->tid == FOLDED_TID && !is_new)
		into->sharers += 1 + from->sharers;
	else
		into->sharers = MAX(into->sharers, from->sharers);
	if (!into->spawned_by && from->spawned_by) {
		into->spawned_by = from->spawned_by;
		into->spawned_as = function_in_sum(merge, from->spawned_as);
		for (size_t i = 0; i < ARRAY_SIZE(into->initial_calls); i++)
			into->initial_calls[i] = function_in_sum(merge, from->initial_calls[i]);
	}
	return root;
}

static uint32_t merge_path(struct merge *merge, const struct profile_node *from)
{
	uint32_t parent = merge->nodes.items[from->parent];
	uint32_t caller = function_in_sum(merge, from->caller);
	uint32_t function = function_in_sum(merge, from->function);

	return node_index_get(&merge->index, parent, caller, function);
}

static void merge_node(struct merge *merge, const struct profile_node *from)
{
	uint32_t node = from->parent == NO_ID
				? merge_thread(merge, &merge->from->threads.items[from->thread])
				: merge_path(merge, from);

	ARRAY_PUSH(merge->nodes, node);
	profile_node_add(&merge->into->nodes.items[node], from);
}

/* A profile does not list the tids that it has folded. */
static void note_split_threads(const struct merge *merge)
{
	bool has_folded = idmap_get(&merge->roots, FOLDED_TID) != NO_ID;

	ARRAY_FOREACH(thread, merge->from->threads)
		has_folded |= thread->tid == FOLDED_TID;
	if (has_folded && merge->roots.count && merge->from->threads.count)
		catalog_add_note(merge->into->catalog,
				 "A thread's section lacks what it did in any merged file that had "
				 "folded it; that is under \"other threads\".");
}

void profile_merge(struct profile *into, const struct profile *from)
{
	struct merge merge = { .into = into, .from = from, .index.profile = into };
	bool fitted = into->nodes.count <= PROFILE_MAX_NODES;

	ARRAY_RESERVE(merge.objects, from->catalog->objects.count);
	ARRAY_RESERVE(merge.functions, from->catalog->functions.count);
	ARRAY_RESERVE(merge.nodes, from->nodes.count);
	merge_catalog(&merge);
	index_tree(&merge);
	note_split_threads(&merge);
	for (size_t i = 0; i < from->nodes.count; i++)
		merge_node(&merge, &from->nodes.items[i]);
	for (size_t i = 0; i < from->missed_hits.count; i++) {
		if (from->missed_hits.items[i])
			profile_add_missed_hits(into, function_in_sum(&merge, i),
						from->missed_hits.items[i]);
	}
	into->span_ns = saturating_add(into->span_ns, from->span_ns);
	if (into->catalog->facts.captured)
		folding_trim(&merge.index);
	if (fitted && into->nodes.count > PROFILE_MAX_NODES)
		log_warning("the merged call tree has over %u nodes, too many to be read back from "
			    "a file; merge fewer files",
			    PROFILE_MAX_NODES);

	node_index_done(&merge.index);
	idmap_clear(&merge.roots);
	ARRAY_FREE(merge.objects);
	ARRAY_FREE(merge.functions);
	ARRAY_FREE(merge.nodes);
}
