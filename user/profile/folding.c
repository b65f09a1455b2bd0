#include "profile/folding.h"

#define MAX_GROWING_THREADS 1000 /* on top of FOLDING_MAX_THREADS */

struct thread_weight *folding_weigh(const struct profile *profile)
{
	struct thread_weight *weights = xcalloc(profile->threads.count, sizeof(*weights));

	ARRAY_FOREACH(node, profile->nodes) {
		struct thread_weight *weight = &weights[node->thread];

		weight->nodes++;
		weight->calls += node->calls;
		if (node->function != FUNCTION_SUSPEND)
			weight->time_ns += profile_node_time(node);
	}
	return weights;
}

static int compare_busiest_first(const void *left, const void *right, void *weights)
{
	const struct thread_weight *a = (struct thread_weight *)weights + *(const uint32_t *)left;
	const struct thread_weight *b = (struct thread_weight *)weights + *(const uint32_t *)right;

	return COMPARE(b->time_ns, a->time_ns) ?: COMPARE(b->calls, a->calls) ?: COMPARE(a, b);
}

void folding_rank(uint32_t *threads, size_t count, struct thread_weight *weights)
{
	qsort_r(threads, count, sizeof(*threads), compare_busiest_first, weights);
}

static bool has_unjoined_trees(const struct profile *profile)
{
	CLEANUP(idmap_clear) struct idmap keys = { 0 };

	ARRAY_FOREACH(thread, profile->threads)
		idmap_number(&keys, profile_thread_key(thread));
	return keys.count < profile->threads.count;
}

bool folding_choose(const struct profile *profile, struct thread_weight *weights)
{
	CLEANUP(freep) uint32_t *order = xcalloc(profile->threads.count, sizeof(*order));
	size_t count = 0, kept = 0, nodes = 0;

	for (size_t i = 0; i < profile->threads.count; i++) {
		if (profile->threads.items[i].tid != FOLDED_TID && !weights[i].stays)
			order[count++] = i;
	}
	folding_rank(order, count, weights);
	for (size_t i = 0; i < count; i++) {
		struct thread_weight *weight = &weights[order[i]];
		size_t most = FOLDING_MAX_THREADS + (weight->may_grow ? MAX_GROWING_THREADS : 0);

		weight->folds = kept >= most || (kept >= FOLDING_MIN_THREADS &&
						 nodes + weight->nodes > FOLDING_KEPT_NODES);
		if (!weight->folds) {
			kept++;
			nodes += weight->nodes;
		}
	}
	return kept < count || has_unjoined_trees(profile);
}

struct profile_thread folding_stand_in(struct profile *profile, const struct profile_thread *thread)
{
	programs_note_folding(&profile->catalog->programs, profile_last_pid_of(profile, thread),
			      thread->program);
	return (struct profile_thread){ .tid = FOLDED_TID,
					.initial_calls = { NO_ID, NO_ID },
					.sharers = thread->sharers,
					.program = thread->program,
					.processes = profile_main_threads(thread) };
}

/* Returns the new root. @folded_roots is by program. */
static uint32_t move_thread(struct node_index *index, struct profile_thread thread, bool folds,
			    struct idmap *folded_roots)
{
	struct profile *profile = index->profile;
	uint32_t root = idmap_get(folded_roots, thread.program);

	if (folds)
		thread = folding_stand_in(profile, &thread);
	if (thread.tid == FOLDED_TID && root != NO_ID) {
		struct profile_thread *sum =
			&profile->threads.items[profile->nodes.items[root].thread];

		profile_add_sharers(sum, 1ULL + thread.sharers);
		sum->processes += thread.processes;
		return root;
	}
	root = node_index_add_thread(index, thread.tid);
	ARRAY_LAST(profile->threads) = thread;
	if (thread.tid == FOLDED_TID)
		idmap_set(folded_roots, thread.program, root);
	return root;
}

/* The nodes are rebuilt in place: none moves to a higher number. */
uint32_t *folding_apply(struct node_index *index, const struct thread_weight *weights)
{
	struct profile *profile = index->profile;
	size_t count = profile->nodes.count;
	uint32_t *moved = xcalloc(count, sizeof(*moved));
	CLEANUP(freep) struct profile_thread *threads = TAKE(profile->threads.items);
	CLEANUP(idmap_clear) struct idmap folded_roots = { 0 };

	ARRAY_FREE(profile->threads);
	node_index_done(index);
	profile->nodes.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct profile_node old = profile->nodes.items[i];

		if (old.parent == NO_ID)
			moved[i] = move_thread(index, threads[old.thread],
					       weights[old.thread].folds, &folded_roots);
		else
			moved[i] =
				node_index_get(index, moved[old.parent], old.caller, old.function);
		profile_node_add(&profile->nodes.items[moved[i]], &old);
	}
	profile_follow_nodes(profile, moved);
	return moved;
}

void folding_trim(struct node_index *index)
{
	CLEANUP(freep) struct thread_weight *weights = folding_weigh(index->profile);

	if (folding_choose(index->profile, weights))
		free(folding_apply(index, weights));
}
