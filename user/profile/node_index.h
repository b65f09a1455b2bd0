/*
 * node_index: finds a node by its key (parent, caller, function).
 *
 * The first two thirds of a key are numbered as a "site", so that whoever keeps the site finds each
 * callee with one look-up.
 */
#pragma once

#include "profile/profile.h"

/* All zeros but for the profile is an empty index. */
struct node_index {
	struct profile *profile;
	struct idmap inner_sites; /* (parent, caller), where the caller is an inner activation */
	struct idmap nodes;	  /* (site, function) */
};

/* If @caller is the function of @parent, the site is @parent. */
uint32_t node_index_site(struct node_index *index, uint32_t parent, uint32_t caller);

/* Returns NO_ID if there is no such node. */
static inline uint32_t node_index_find(const struct node_index *index, uint32_t site,
				       uint32_t function)
{
	return idmap_get(&index->nodes, idmap_pair(site, function));
}

/* Makes known a node that the profile has already. It must not be a root. */
void node_index_insert(struct node_index *index, uint32_t node);

/* These append a node with no figures to the profile, and return it. */
uint32_t node_index_add(struct node_index *index, uint32_t parent, uint32_t caller,
			uint32_t function, uint32_t flags);
uint32_t node_index_add_thread(struct node_index *index, uint32_t tid); /* gives its root */

/* Finds the node, or adds it with no flags. */
uint32_t node_index_get(struct node_index *index, uint32_t parent, uint32_t caller,
			uint32_t function);

void node_index_done(struct node_index *index);
