/*
 * Each thread has a stack of frames, each standing on a node. An event first gives the time since
 * the thread's last one to the top frame's node, and then changes the stack. A return has nothing
 * to add up, because ACC is a sum over the finished tree.
 *
 * Whether a call is an inner activation follows from its node's key, so the stack is searched only
 * when a node is made. Any other call costs one look-up.
 */
#include "profile/builder.h"

#include "base/log.h"
#include "profile/node_index.h"

#include <errno.h>

#define MAX_FRAMES (1U << 25) /* in all stacks together */

enum frame_flag {
	FRAME_JOINED = 1 << 0,	/* made by a tail call: the frame below leaves with it */
	FRAME_INNER = 1 << 1,	/* it earns no ACC, so a tail call can take its place */
	FRAME_DAMAGED = 1 << 2, /* its node is marked, and so are those below */
};

struct frame {
	uint32_t node;
	uint32_t site; /* of the calls that it makes */
	uint32_t function;
	uint32_t flags; /* enum frame_flag */
};

struct thread {
	ARRAY(struct frame) stack; /* the first frame is the root, and never leaves */
	uint64_t time_ns;	   /* of its last event */
	uint64_t owed_probe_ns;	   /* reported while it was scheduled out */
	uint32_t suspend;	   /* the node that it waits in, or NO_ID while it runs */
	uint32_t initial_calls_wanted;
	bool awaits_entry; /* its spawn pushed a frame whose call may yet come */
	/* A function's outermost frame. Filled on demand, for the first `indexed` frames. */
	struct idmap outermost;
	size_t indexed;
};

struct builder {
	struct profile *profile;
	struct node_index index;
	ARRAY(struct thread) threads; /* in the order of the profile's */
	struct idmap thread_ids;
	uint64_t first_ns;
	size_t frame_capacity;
	uint32_t node_limit;
};

static struct profile_node *node_at(struct builder *builder, uint32_t node)
{
	return &builder->profile->nodes.items[node];
}

static struct profile_thread *summary_of(struct builder *builder, const struct thread *thread)
{
	return &builder->profile->threads.items[thread - builder->threads.items];
}

static bool is_on_stack(struct thread *thread, uint32_t function)
{
	const struct frame *frames = thread->stack.items;
	uint32_t depth;

	for (; thread->indexed < thread->stack.count; thread->indexed++) {
		if (!(frames[thread->indexed].flags & FRAME_INNER))
			idmap_set(&thread->outermost, frames[thread->indexed].function,
				  thread->indexed);
	}
	depth = idmap_get(&thread->outermost, function);
	return depth < thread->stack.count && frames[depth].function == function;
}

/*
 * With the tree full, a new path becomes a leaf under the root, one for each edge. That keeps every
 * edge's CNT and OWN, and costs ACC to the leaf and to the nodes that it should have hung under.
 */
static uint32_t overflow_node(struct builder *builder, uint32_t parent, uint32_t caller,
			      uint32_t function)
{
	const uint32_t marks = NODE_TRUNCATED | NODE_DAMAGED;
	uint32_t root =
		builder->threads.items[node_at(builder, parent)->thread].stack.items[0].node;
	uint32_t node;

	if (!(node_at(builder, root)->flags & NODE_TRUNCATED))
		catalog_add_note(
			builder->profile->catalog,
			"The call tree was full, so ACC is too low for some functions; their CNT "
			"and OWN are whole. Profile fewer functions, with --only or --exclude.");
	for (node = parent; node != NO_ID && !(node_at(builder, node)->flags & NODE_TRUNCATED);
	     node = node_at(builder, node)->parent)
		node_at(builder, node)->flags |= marks;

	node = node_index_find(&builder->index, node_index_site(&builder->index, root, caller),
			       function);
	if (node != NO_ID)
		return node;
	return node_index_add(&builder->index, root, caller, function,
			      function < FIRST_REAL_FUNCTION ? marks : marks | NODE_INNER);
}

static __attribute__((noinline)) uint32_t new_callee(struct builder *builder, struct thread *thread,
						     uint32_t function)
{
	const struct frame *top = &ARRAY_LAST(thread->stack);
	const struct profile_node *from = node_at(builder, top->node);
	uint32_t parent = from->flags & NODE_INNER ? from->parent : top->node;
	bool inner;

	if (builder->profile->nodes.count >= builder->node_limit && thread->stack.count > 1)
		return overflow_node(builder, parent, top->function, function);
	inner = function >= FIRST_REAL_FUNCTION && is_on_stack(thread, function);
	return node_index_add(&builder->index, parent, top->function, function,
			      inner ? NODE_INNER : 0);
}

/* The node for a call from the top frame. */
static inline uint32_t callee(struct builder *builder, struct thread *thread, uint32_t function)
{
	uint32_t node = node_index_find(&builder->index, ARRAY_LAST(thread->stack).site, function);

	return node != NO_ID ? node : new_callee(builder, thread, function);
}

static inline void push(struct builder *builder, struct thread *thread, struct frame frame)
{
	if (thread->stack.count == thread->stack.capacity) {
		builder->frame_capacity -= thread->stack.capacity;
		ARRAY_RESERVE(thread->stack, thread->stack.count + 1);
		builder->frame_capacity += thread->stack.capacity;
	}
	thread->stack.items[thread->stack.count++] = frame;
}

static inline void cut_stack(struct thread *thread, size_t depth)
{
	thread->stack.count = depth;
	thread->indexed = MIN(thread->indexed, depth);
}

static inline struct frame new_frame(struct builder *builder, struct thread *thread,
				     uint32_t function)
{
	uint32_t id = callee(builder, thread, function);
	const struct profile_node *node = node_at(builder, id);
	struct frame frame = { .node = id, .site = id, .function = function };

	if (node->flags & NODE_INNER) {
		frame.site = node_index_site(&builder->index, node->parent, function);
		frame.flags = FRAME_INNER;
	}
	return frame;
}

/* Pushes a frame for an event of @kind: EVENT_CALL, EVENT_TAILCALL or EVENT_INSIDE. */
static inline void enter(struct builder *builder, struct thread *thread, uint32_t kind,
			 uint32_t function)
{
	const struct frame top = ARRAY_LAST(thread->stack);
	struct frame frame = top;

	if (top.function == FUNCTION_GARBAGE_COLLECT) {
		/* What a collector calls is part of the collection. */
		frame.flags = FRAME_INNER;
	} else {
		frame = new_frame(builder, thread, function);
		node_at(builder, frame.node)->calls += kind != EVENT_INSIDE;
	}
	if (kind == EVENT_TAILCALL && top.flags & FRAME_INNER) {
		frame.flags |= top.flags & FRAME_JOINED;
		cut_stack(thread, thread->stack.count - 1);
	} else if (kind == EVENT_TAILCALL && thread->stack.count > 1) {
		frame.flags |= FRAME_JOINED;
	}
	push(builder, thread, frame);
}

static inline void leave(struct thread *thread, uint32_t frames)
{
	size_t depth = thread->stack.count;

	while (frames && depth > 1)
		frames -= !(thread->stack.items[--depth].flags & FRAME_JOINED);
	cut_stack(thread, depth);
}

static uint32_t shown_as(const struct builder *builder, uint32_t function)
{
	uint32_t flags = builder->profile->catalog->functions.items[function].flags;

	return flags & FUNCTION_COLLECTOR ? FUNCTION_GARBAGE_COLLECT : function;
}

/* Returns true if the call is that of the frame which the spawn pushed. */
static bool note_initial_call(struct builder *builder, struct thread *thread, uint32_t function)
{
	const struct frame *top = &ARRAY_LAST(thread->stack);
	bool is_entry =
		thread->awaits_entry && thread->stack.count == 2 && top->function == function;
	struct profile_thread *summary = summary_of(builder, thread);

	thread->awaits_entry = false;
	if (thread->initial_calls_wanted && function != FUNCTION_GARBAGE_COLLECT &&
	    top->function != FUNCTION_GARBAGE_COLLECT)
		summary->initial_calls[ARRAY_SIZE(summary->initial_calls) -
				       thread->initial_calls_wanted--] = function;
	node_at(builder, top->node)->calls += is_entry;
	return is_entry;
}

static inline void call(struct builder *builder, struct thread *thread, const struct event *event)
{
	uint32_t function = shown_as(builder, event->arg);

	if (event->kind == EVENT_INSIDE)
		thread->awaits_entry = false;
	else if ((thread->awaits_entry || thread->initial_calls_wanted) &&
		 note_initial_call(builder, thread, function))
		return;
	enter(builder, thread, event->kind, function);
}

static void suspend(struct builder *builder, struct thread *thread)
{
	thread->suspend = callee(builder, thread, FUNCTION_SUSPEND);
	node_at(builder, thread->suspend)->calls++;
}

/* Gives its memory back too, since a capture may see any number of short threads. */
static void end_thread(struct builder *builder, struct thread *thread)
{
	struct frame root = thread->stack.items[0];
	uint64_t time_ns = thread->time_ns;

	builder->frame_capacity -= thread->stack.capacity;
	ARRAY_FREE(thread->stack);
	idmap_clear(&thread->outermost);
	*thread = (struct thread){ .time_ns = time_ns, .suspend = NO_ID };
	push(builder, thread, root);
}

static void spawn(struct builder *builder, struct thread *thread, const struct event *event)
{
	struct profile_thread *summary = summary_of(builder, thread);

	end_thread(builder, thread); /* an earlier owner of the tid, whose exit was lost */
	if (!summary->spawned_by && event->other) {
		summary->spawned_by = event->other;
		summary->spawned_as = event->arg;
		thread->initial_calls_wanted = ARRAY_SIZE(summary->initial_calls);
	}
	enter(builder, thread, EVENT_INSIDE, shown_as(builder, event->arg));
	thread->awaits_entry = true;
	suspend(builder, thread);
}

static void mark_damage(struct builder *builder, struct thread *thread)
{
	if (thread->suspend != NO_ID)
		node_at(builder, thread->suspend)->flags |= NODE_DAMAGED;
	for (size_t depth = thread->stack.count; depth--;) {
		struct frame *frame = &thread->stack.items[depth];

		if (frame->flags & FRAME_DAMAGED)
			break;
		frame->flags |= FRAME_DAMAGED;
		node_at(builder, frame->node)->flags |= NODE_DAMAGED;
	}
}

static inline void advance(struct builder *builder, struct thread *thread, uint64_t time_ns,
			   uint32_t probe_ns)
{
	uint64_t elapsed_ns = time_ns > thread->time_ns ? time_ns - thread->time_ns : 0;

	thread->time_ns += elapsed_ns;
	thread->owed_probe_ns += probe_ns;
	if (thread->suspend != NO_ID) {
		node_at(builder, thread->suspend)->self_ns += elapsed_ns;
		return;
	}
	if (thread->stack.count > 1) {
		struct profile_node *node = node_at(builder, ARRAY_LAST(thread->stack).node);

		node->self_ns += elapsed_ns;
		node->probe_ns += thread->owed_probe_ns;
	}
	thread->owed_probe_ns = 0;
}

static inline void apply(struct builder *builder, struct thread *thread, const struct event *event)
{
	advance(builder, thread, event->time_ns, event->probe_ns);
	/* A thread that does anything is running, even if its EVENT_IN went missing. */
	if (event->kind != EVENT_LOST)
		thread->suspend = NO_ID;

	switch ((enum event_kind)event->kind) {
	case EVENT_CALL:
	case EVENT_TAILCALL:
	case EVENT_INSIDE:
		call(builder, thread, event);
		break;
	case EVENT_UNWIND:
		leave(thread, event->arg);
		break;
	case EVENT_OUT:
		suspend(builder, thread);
		break;
	case EVENT_GC_START:
		enter(builder, thread, EVENT_CALL, FUNCTION_GARBAGE_COLLECT);
		break;
	case EVENT_GC_END:
		if (ARRAY_LAST(thread->stack).function == FUNCTION_GARBAGE_COLLECT)
			leave(thread, 1);
		break;
	case EVENT_SPAWN:
		spawn(builder, thread, event);
		break;
	case EVENT_EXIT:
		end_thread(builder, thread);
		break;
	case EVENT_LOST:
		mark_damage(builder, thread);
		break;
	case EVENT_IN:
	case EVENT_MISSED:
	case EVENT_KIND_COUNT:
		break;
	}
}

static struct thread *thread_for(struct builder *builder, const struct event *event)
{
	uint32_t index = idmap_get(&builder->thread_ids, event->tid);
	struct thread *thread;
	uint32_t root;

	if (index != NO_ID)
		return &builder->threads.items[index];
	idmap_set(&builder->thread_ids, event->tid, builder->threads.count);
	root = node_index_add_thread(&builder->index, event->tid);
	thread = ARRAY_PUSH(builder->threads,
			    (struct thread){ .time_ns = event->time_ns, .suspend = NO_ID });
	push(builder, thread,
	     (struct frame){ .node = root, .site = root, .function = FUNCTION_UNDEFINED });
	builder->first_ns = MIN(builder->first_ns, event->time_ns);
	return thread;
}

static int write_events(void *context, const struct event *events, size_t count)
{
	struct builder *builder = context;
	struct profile *profile = builder->profile;

	for (const struct event *event = events; event < events + count; event++) {
		if (!event_is_valid(event, profile->catalog->functions.count))
			return log_error(-EINVAL,
					 "event of kind %u with argument %u is invalid; please "
					 "report this bug",
					 event->kind, event->arg);
		if (event->kind == EVENT_MISSED) {
			profile_add_missed_hits(profile, event->arg, event->other);
			continue;
		}
		/* An event adds at most a root, a frame's node and a suspend. */
		if (builder->frame_capacity > MAX_FRAMES ||
		    profile->nodes.count > PROFILE_MAX_NODES - 3)
			return log_error(-E2BIG,
					 "the calls are too deep or too varied for one profile; "
					 "capture fewer functions, with --only or --exclude");
		apply(builder, thread_for(builder, event), event);
	}
	return 0;
}

struct builder *builder_new(struct profile *profile)
{
	struct builder *builder = NEW(struct builder);

	builder->profile = profile;
	builder->index.profile = profile;
	builder->first_ns = UINT64_MAX;
	builder->node_limit = BUILDER_NODE_LIMIT;
	return builder;
}

struct event_sink builder_sink(struct builder *builder)
{
	return (struct event_sink){ .write = write_events, .context = builder };
}

void builder_set_node_limit(struct builder *builder, uint32_t limit)
{
	builder->node_limit = limit;
}

void builder_finish(struct builder *builder)
{
	uint64_t last_ns = 0;

	ARRAY_FOREACH(thread, builder->threads)
		last_ns = MAX(last_ns, thread->time_ns);
	ARRAY_FOREACH(thread, builder->threads) {
		advance(builder, thread, last_ns, 0);
		end_thread(builder, thread);
	}
	builder->profile->span_ns = builder->threads.count ? last_ns - builder->first_ns : 0;
}

void builder_free(struct builder *builder)
{
	if (!builder)
		return;
	ARRAY_FOREACH(thread, builder->threads) {
		ARRAY_FREE(thread->stack);
		idmap_clear(&thread->outermost);
	}
	ARRAY_FREE(builder->threads);
	idmap_clear(&builder->thread_ids);
	node_index_done(&builder->index);
	free(builder);
}
