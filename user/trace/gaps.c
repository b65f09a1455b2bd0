/* A gap is keyed by (pid, object), and by each of the two alone, with NO_ID for the other. */
#include "trace/gaps.h"

static bool has_key(const struct gaps *gaps, uint32_t pid, uint32_t object)
{
	return idmap_get(&gaps->keys, idmap_pair(pid, object)) != NO_ID;
}

void gaps_add(struct gaps *gaps, uint32_t pid, uint32_t object)
{
	if (pid == NO_ID || (gaps->list.count >= GAPS_MAX && !has_key(gaps, pid, object)))
		pid = ANY_PID;
	if (has_key(gaps, pid, object))
		return;
	idmap_set(&gaps->keys, idmap_pair(pid, object), 0);
	idmap_set(&gaps->keys, idmap_pair(pid, NO_ID), 0);
	idmap_set(&gaps->keys, idmap_pair(NO_ID, object), 0);
	ARRAY_PUSH(gaps->list, (struct gap){ .pid = pid, .object = object });
}

bool gaps_in_object(const struct gaps *gaps, uint32_t pid, uint32_t object)
{
	return object != NO_ID && (has_key(gaps, pid == ANY_PID ? NO_ID : pid, object) ||
				   has_key(gaps, ANY_PID, object));
}

bool gaps_in_process(const struct gaps *gaps, uint32_t pid)
{
	if (pid == ANY_PID)
		return gaps->list.count;
	return has_key(gaps, pid, NO_ID) || has_key(gaps, ANY_PID, NO_ID);
}

void gaps_done(struct gaps *gaps)
{
	ARRAY_FREE(gaps->list);
	idmap_clear(&gaps->keys);
}
