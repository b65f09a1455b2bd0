#include "profile/profile.h"

#include "trace/facts.h"

struct profile *profile_new(void)
{
	struct profile *profile = NEW(struct profile);

	profile->catalog = catalog_new();
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	catalog_free(profile->catalog);
	ARRAY_FREE(profile->threads);
	ARRAY_FREE(profile->nodes);
	ARRAY_FREE(profile->missed_hits);
	free(profile);
}

void profile_add_missed_hits(struct profile *profile, uint32_t function, uint64_t hits)
{
	u64_array *missed = &profile->missed_hits;

	while (missed->count <= function)
		ARRAY_PUSH(*missed, 0);
	missed->items[function] = saturating_add(missed->items[function], hits);
}
