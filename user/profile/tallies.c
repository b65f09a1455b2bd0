#include "profile/tallies.h"

void tallies_add(struct tallies *tallies, const struct event *event)
{
	uint32_t edge = idmap_number(&tallies->edge_ids, idmap_pair(event->other, event->arg));
	uint32_t id = idmap_number(&tallies->ids, idmap_pair(event->tid, edge));
	struct tally *tally;

	if (id == tallies->list.count)
		ARRAY_PUSH(tallies->list, (struct tally){ .tid = event->tid,
							  .caller = event->other,
							  .function = event->arg });
	tally = &tallies->list.items[id];
	if (event->kind == EVENT_COUNTED)
		tally->calls += event->amount;
	else if (event->kind == EVENT_COUNT_ERROR)
		tally->count_error += event->amount;
	else
		tally->edge_error += event->amount;
}

static uint32_t root_of(struct node_index *index, struct idmap *roots, uint32_t tid)
{
	uint32_t root = idmap_get(roots, tid);

	if (root == NO_ID) {
		root = node_index_add_thread(index, tid);
		idmap_set(roots, tid, root);
	}
	return root;
}

void tallies_place(const struct tallies *tallies, struct node_index *index)
{
	struct profile *profile = index->profile;
	CLEANUP(idmap_clear) struct idmap roots = { 0 };

	profile_find_roots(profile, &roots);
	ARRAY_FOREACH(tally, tallies->list) {
		struct profile_node *node;
		uint32_t id;

		/* What a collector calls is part of the collection. */
		if (catalog_shown_as(profile->catalog, tally->caller) == FUNCTION_GARBAGE_COLLECT)
			continue;
		id = node_index_get(index, root_of(index, &roots, tally->tid), tally->caller,
				    catalog_shown_as(profile->catalog, tally->function));
		node = &profile->nodes.items[id];
		node->calls += tally->calls;
		node->count_error += tally->count_error;
		node->edge_error += tally->edge_error;
	}
}

void tallies_done(struct tallies *tallies)
{
	ARRAY_FREE(tallies->list);
	idmap_clear(&tallies->edge_ids);
	idmap_clear(&tallies->ids);
}
