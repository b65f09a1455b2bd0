#include "model.h"

struct model_frame {
	uint32_t function;
	struct edge *edge;
	uint64_t start_ns;
	bool tail_called;
};

struct model_thread {
	ARRAY(struct model_frame) stack;
	struct edge (*edges)[STREAM_FUNCTIONS];
	uint64_t now_ns;
	bool awaits_entry;
};

static void pass_time(struct model_thread *thread, uint64_t now_ns)
{
	if (thread->stack.count && ARRAY_LAST(thread->stack).function != FUNCTION_SUSPEND)
		ARRAY_LAST(thread->stack).edge->own += now_ns - thread->now_ns;
	thread->now_ns = now_ns;
}

static void push(struct model_thread *thread, uint32_t function, bool counted, bool tail_called)
{
	uint32_t caller =
		thread->stack.count ? ARRAY_LAST(thread->stack).function : FUNCTION_UNDEFINED;
	struct model_frame frame = { function, &thread->edges[caller][function], thread->now_ns,
				     tail_called };

	frame.edge->cnt += counted;
	ARRAY_PUSH(thread->stack, frame);
}

static void pop(struct model_thread *thread, size_t frames)
{
	while (frames && thread->stack.count) {
		struct model_frame frame = thread->stack.items[--thread->stack.count];
		bool is_outermost = true;

		ARRAY_FOREACH(below, thread->stack)
			is_outermost &= below->function != frame.function;
		if (is_outermost)
			frame.edge->acc += thread->now_ns - frame.start_ns;
		frames -= !frame.tail_called;
	}
}

static void apply(struct model_thread *thread, const struct event *event)
{
	pass_time(thread, event->time_ns);
	switch (event->kind) {
	case EVENT_CALL:
	case EVENT_TAILCALL:
		if (thread->awaits_entry && thread->stack.count &&
		    thread->stack.items[0].function == event->arg)
			thread->stack.items[0].edge->cnt++;
		else
			push(thread, event->arg, true, event->kind == EVENT_TAILCALL);
		thread->awaits_entry = false;
		break;
	case EVENT_INSIDE:
		push(thread, event->arg, false, false);
		break;
	case EVENT_SPAWN:
		push(thread, event->arg, false, false);
		push(thread, FUNCTION_SUSPEND, true, false);
		thread->awaits_entry = true;
		break;
	case EVENT_OUT:
		push(thread, FUNCTION_SUSPEND, true, false);
		break;
	case EVENT_GC_START:
		push(thread, FUNCTION_GARBAGE_COLLECT, true, false);
		break;
	case EVENT_UNWIND:
		pop(thread, event->arg);
		break;
	case EVENT_IN:
	case EVENT_GC_END:
		pop(thread, 1);
		break;
	case EVENT_EXIT:
		pop(thread, SIZE_MAX);
		break;
	default:
		fail_msg("no script has events of kind %u", event->kind);
	}
}

struct edge_table *model_edges(const event_array *events)
{
	struct edge_table *table = NEW(struct edge_table);

	for (uint32_t tid = 1; tid <= STREAM_THREADS; tid++) {
		struct model_thread thread = { .edges = table->edges[tid] };

		for (size_t i = 0; i < events->count; i++) {
			if (events->items[i].tid == tid)
				apply(&thread, &events->items[i]);
		}
		pass_time(&thread, ARRAY_LAST(*events).time_ns);
		pop(&thread, SIZE_MAX);
		ARRAY_FREE(thread.stack);
	}
	return table;
}

struct edge_table *profile_edges(const struct profile *profile)
{
	CLEANUP(freep) uint64_t *subtree_ns = xcalloc(profile->nodes.count, sizeof(*subtree_ns));
	struct edge_table *table = NEW(struct edge_table);

	for (size_t i = profile->nodes.count; i--;) {
		const struct profile_node *node = &profile->nodes.items[i];
		uint32_t tid = profile->threads.items[node->thread].tid;
		struct edge *edge = &table->edges[tid][node->caller][node->function];

		subtree_ns[i] += profile_node_time(node);
		if (node->parent != NO_ID) {
			subtree_ns[node->parent] += subtree_ns[i];
			edge->acc += node->flags & NODE_INNER ? 0 : subtree_ns[i];
		}
		edge->cnt += node->calls;
		edge->own += node->function == FUNCTION_SUSPEND ? 0 : profile_node_time(node);
	}
	return table;
}
