/* idmap: a hash table from a 64-bit key to a 32-bit index, fast enough to use for every event. */
#pragma once

#include "base/macros.h"

#define NO_ID UINT32_MAX

struct idmap_slot {
	uint64_t key;
	uint32_t id; /* NO_ID in an empty slot */
};

/* All zeros is an empty map. */
struct idmap {
	struct idmap_slot *slots;
	size_t count, mask;
};

static inline uint64_t idmap_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static inline size_t idmap_home(const struct idmap *map, uint64_t key)
{
	return ((key ^ key >> 29) * 0x9e3779b97f4a7c15ULL >> 32) & map->mask;
}

/* Returns NO_ID if @key is absent. */
static inline uint32_t idmap_get(const struct idmap *map, uint64_t key)
{
	if (!map->slots)
		return NO_ID;
	for (size_t i = idmap_home(map, key);; i = (i + 1) & map->mask) {
		if (map->slots[i].id == NO_ID || map->slots[i].key == key)
			return map->slots[i].id;
	}
}

/* Adds or replaces. @id must not be NO_ID. */
void idmap_set(struct idmap *map, uint64_t key, uint32_t id);
/* Numbers keys from 0 in order of first use, in a map that nothing is removed from. */
uint32_t idmap_number(struct idmap *map, uint64_t key);
void idmap_remove(struct idmap *map, uint64_t key);
void idmap_clear(struct idmap *map); /* frees its memory too */
