#include "profile/node_index.h"

/* Most calls come from the parent's own function, and the parent's index serves as their site. */
#define FIRST_INNER_SITE (1U << 31)

uint32_t node_index_site(struct node_index *index, uint32_t parent, uint32_t caller)
{
	uint32_t site;

	if (index->profile->nodes.items[parent].function == caller)
		return parent;
	site = idmap_get(&index->inner_sites, idmap_pair(parent, caller));
	if (site == NO_ID) {
		site = FIRST_INNER_SITE + index->inner_sites.count;
		idmap_set(&index->inner_sites, idmap_pair(parent, caller), site);
	}
	return site;
}

void node_index_insert(struct node_index *index, uint32_t node)
{
	const struct profile_node *key = &index->profile->nodes.items[node];
	uint32_t site = node_index_site(index, key->parent, key->caller);

	idmap_set(&index->nodes, idmap_pair(site, key->function), node);
}

uint32_t node_index_add(struct node_index *index, uint32_t parent, uint32_t caller,
			uint32_t function, uint32_t flags)
{
	struct profile *profile = index->profile;
	struct profile_node node = {
		.parent = parent,
		.thread = profile->nodes.items[parent].thread,
		.caller = caller,
		.function = function,
		.flags = flags,
	};

	ARRAY_PUSH(profile->nodes, node);
	node_index_insert(index, profile->nodes.count - 1);
	return profile->nodes.count - 1;
}

uint32_t node_index_get(struct node_index *index, uint32_t parent, uint32_t caller,
			uint32_t function)
{
	uint32_t node = node_index_find(index, node_index_site(index, parent, caller), function);

	return node != NO_ID ? node : node_index_add(index, parent, caller, function, 0);
}

uint32_t node_index_add_thread(struct node_index *index, uint32_t tid)
{
	struct profile *profile = index->profile;
	struct profile_thread thread = { .tid = tid, .initial_calls = { NO_ID, NO_ID } };
	struct profile_node root = {
		.parent = NO_ID,
		.thread = profile->threads.count,
		.caller = FUNCTION_UNDEFINED,
		.function = FUNCTION_UNDEFINED,
	};

	ARRAY_PUSH(profile->threads, thread);
	ARRAY_PUSH(profile->nodes, root);
	return profile->nodes.count - 1;
}

void node_index_done(struct node_index *index)
{
	idmap_clear(&index->inner_sites);
	idmap_clear(&index->nodes);
}
