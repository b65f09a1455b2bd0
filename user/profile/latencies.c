#include "profile/latencies.h"

uint32_t latencies_get(struct latencies *latencies, uint32_t root, uint32_t function)
{
	uint32_t id = idmap_get(&latencies->ids, idmap_pair(root, function));

	if (id != NO_ID || latencies->list.count == LATENCIES_MAX)
		return id;
	idmap_set(&latencies->ids, idmap_pair(root, function), latencies->list.count);
	ARRAY_PUSH(latencies->list, (struct latency){ .root = root, .function = function });
	return latencies->list.count - 1;
}

void latencies_add(struct latencies *latencies, uint32_t root, uint32_t function,
		   const struct histogram *part)
{
	uint32_t id = latencies_get(latencies, root, function);

	if (id != NO_ID) {
		struct histogram *sum = &latencies->list.items[id].histogram;

		latencies->buckets -= sum->size;
		histogram_merge(sum, part);
		latencies->buckets += sum->size;
	}
}

void latencies_move(struct latencies *latencies, const uint32_t *moved)
{
	CLEANUP(latencies_done) struct latencies old = *latencies;

	*latencies = (struct latencies){ 0 };
	ARRAY_FOREACH(latency, old.list) {
		if (moved[latency->root] != NO_ID)
			latencies_add(latencies, moved[latency->root], latency->function,
				      &latency->histogram);
	}
}

void latencies_done(struct latencies *latencies)
{
	ARRAY_FOREACH(latency, latencies->list)
		histogram_done(&latency->histogram);
	ARRAY_FREE(latencies->list);
	idmap_clear(&latencies->ids);
	latencies->buckets = 0;
}
