#include "capture/frames.h"

#include "base/clock.h"
#include "capture/module.h"

static struct frame *top(struct frames *frames)
{
	return frames->stack.count ? &ARRAY_LAST(frames->stack) : NULL;
}

void frames_done(struct frames *frames)
{
	ARRAY_FREE(frames->stack);
}

void frames_emit(struct frames *frames, uint64_t time_ns, enum event_kind kind, uint32_t arg)
{
	frames->last_ns = MAX(frames->last_ns, time_ns);
	emitter_add(frames->emitter, (struct event){ .time_ns = frames->last_ns,
						     .tid = frames->tid,
						     .kind = kind,
						     .arg = arg,
						     .probe_ns = frames->probe_ns });
	frames->probe_ns = frames->jump_probe_ns = 0;
}

void frames_charge(struct frames *frames, uint32_t probe_ns)
{
	frames->probe_ns += probe_ns;
	/* Hits that change no frame make no event, but their sum must fit one. */
	if (frames->probe_ns > NS_PER_S)
		frames_emit(frames, frames->last_ns + frames->probe_ns, EVENT_UNWIND, 0);
}

static void push(struct frames *frames, uint64_t time_ns, enum event_kind kind, struct frame frame)
{
	frames_emit(frames, time_ns, kind,
		    function_id(frame.entry.function, frames->emitter->catalog));
	ARRAY_PUSH(frames->stack, frame);
}

static bool will_report_its_end(const struct frame *frame)
{
	return !frame->implied && is_traced(frame->entry.function);
}

static void pop_below(struct frames *frames, uint64_t time_ns, uint64_t limit)
{
	size_t depth = frames->stack.count;

	while (top(frames) &&
	       (top(frames)->entry.slot < limit || !will_report_its_end(top(frames))))
		frames->stack.count--;
	if (frames->stack.count < depth)
		frames_emit(frames, time_ns, EVENT_UNWIND, depth - frames->stack.count);
}

/* The top frame jumped to code without probes, and so ended there, as far as can be known. */
static void settle_jump(struct frames *frames)
{
	uint64_t later_probe_ns = frames->probe_ns - frames->jump_probe_ns;

	if (!top(frames) || !top(frames)->leaving)
		return;
	top(frames)->entry.function->cut_short = true;
	frames->probe_ns = frames->jump_probe_ns;
	pop_below(frames, frames->jump_ns, top(frames)->entry.slot + 1);
	frames->probe_ns = later_probe_ns;
}

/* The index of the first step that is deeper than the top frame, or that it has jumped to. */
static size_t first_missing(struct frames *frames, struct path path)
{
	const struct frame *known = top(frames);

	for (size_t i = path.count; known && i > 0; i--) {
		const struct path_step *step = &path.steps[i - 1];

		if (step->slot > known->entry.slot)
			return i;
		if ((!step->slot || step->slot == known->entry.slot) &&
		    step->function == known->entry.function)
			return i;
		/* A path that was seen earlier may have had another function in this place. */
		if (step->slot == known->entry.slot && !known->jumped &&
		    !known->entry.function->jumps_unseen)
			return i;
	}
	return 0;
}

static void push_missing(struct frames *frames, uint64_t time_ns, struct path path,
			 uint64_t lowest_slot, bool trusted)
{
	for (size_t i = first_missing(frames, path); i < path.count; i++) {
		const struct path_step *step = &path.steps[i];
		struct frame frame = {
			.entry = { .function = step->function, .slot = step->slot ?: lowest_slot },
			.implied = !trusted || !is_traced(step->function),
		};

		push(frames, time_ns, EVENT_INSIDE, frame);
	}
}

void frames_restore(struct frames *frames, struct path path)
{
	uint64_t probe_ns = frames->probe_ns;

	while (path.count && !is_traced(path.steps[path.count - 1].function))
		path.count--;
	frames->probe_ns = 0;
	push_missing(frames, frames->last_ns, path, 0, true);
	frames->probe_ns = probe_ns;
}

enum arrival {
	ARRIVES_BY_CALL,
	ARRIVES_BY_LOOP,
	ARRIVES_BY_JUMP,
	ARRIVES_THROUGH_TARGET, /* the top frame jumped to an untraced function, which jumped here
				 */
};

static enum arrival classify_arrival(const struct frame *frame, const struct entry *entry)
{
	bool same_function;

	if (!frame || frame->entry.slot != entry->slot)
		return ARRIVES_BY_CALL;
	if (frame->jumped && frame->jump_target == entry->function)
		return ARRIVES_BY_JUMP;
	if (frame->entry.return_address && !frame->entry.uretprobe &&
	    frame->entry.return_address != entry->return_address)
		return ARRIVES_BY_CALL;
	same_function = frame->entry.function == entry->function;
	/* The same call again, as qsort makes of a comparison that ends in a jump to strcmp. */
	if (frame->jumped && same_function && !frame->entry.watched)
		return ARRIVES_BY_CALL;
	if (frame->jumped)
		return frame->jump_target ? ARRIVES_THROUGH_TARGET : ARRIVES_BY_JUMP;
	if (same_function)
		return entry->function->entry_repeats ? ARRIVES_BY_LOOP : ARRIVES_BY_CALL;
	return frame->entry.function->jumps_unseen && frame->entry.watched ? ARRIVES_BY_JUMP
									   : ARRIVES_BY_CALL;
}

static void enter_by_call(struct frames *frames, uint64_t time_ns, const struct entry *entry,
			  struct path callers)
{
	settle_jump(frames);
	pop_below(frames, time_ns, entry->slot + 1);
	/* A traced caller that is not on top had its entry lost, or is older than the capture. */
	push_missing(frames, time_ns, callers, entry->slot + sizeof(uint64_t), callers.count == 1);
	push(frames, time_ns, EVENT_CALL, (struct frame){ .entry = *entry });
}

bool frames_enter(struct frames *frames, uint64_t time_ns, const struct entry *entry,
		  struct path callers)
{
	struct frame *frame;

	if (top(frames) && top(frames)->entry.slot < entry->slot)
		frames_leave(frames, time_ns, entry->slot);
	frame = top(frames);
	switch (classify_arrival(frame, entry)) {
	case ARRIVES_BY_LOOP:
		break;
	case ARRIVES_BY_CALL:
		enter_by_call(frames, time_ns, entry, callers);
		return true;
	case ARRIVES_BY_JUMP:
		frames_emit(frames, time_ns, EVENT_TAILCALL,
			    function_id(entry->function, frames->emitter->catalog));
		*frame = (struct frame){ .entry = frame->entry };
		frame->entry.function = entry->function;
		frame->entry.uretprobe |= entry->uretprobe;
		break;
	case ARRIVES_THROUGH_TARGET:
		frame->leaving = false;
		push(frames, time_ns, EVENT_INSIDE,
		     (struct frame){ .entry = { frame->jump_target, entry->slot },
				     .implied = true });
		push(frames, time_ns, EVENT_CALL, (struct frame){ .entry = *entry });
		break;
	}
	return false;
}

/* Like main or a thread's function: there is nothing else to charge its jump's time to. */
static bool top_is_outermost(const struct frames *frames)
{
	return frames->stack.count == 1 ||
	       frames->stack.items[frames->stack.count - 2].entry.function->never_called;
}

void frames_jump(struct frames *frames, uint64_t time_ns, uint64_t slot, struct function *target)
{
	struct frame *frame;

	frames_leave(frames, time_ns, slot);
	frame = top(frames);
	if (!frame || frame->entry.slot != slot)
		return;
	frame->jumped = true;
	frame->jump_target = target;
	frame->leaving = !frame->entry.watched && !frame->entry.uretprobe &&
			 !(target && is_traced(target)) && !top_is_outermost(frames);
	frames->jump_ns = time_ns;
	frames->jump_probe_ns = frames->probe_ns;
}

void frames_leave(struct frames *frames, uint64_t time_ns, uint64_t limit)
{
	settle_jump(frames);
	pop_below(frames, time_ns, limit);
}

void frames_out(struct frames *frames, uint64_t time_ns, uint64_t sp, bool preempted,
		struct path path)
{
	if (frames->out)
		frames_in(frames, time_ns);
	/* Preemption may fall between a jump and the entry that it leads to. */
	if (!preempted || (top(frames) && top(frames)->entry.slot < sp))
		frames_leave(frames, time_ns, sp);
	push_missing(frames, time_ns, path, sp, false);
	frames_emit(frames, time_ns, EVENT_OUT, 0);
	frames->out = true;
}

void frames_sample(struct frames *frames, uint64_t time_ns, uint64_t sp, struct path path)
{
	size_t depth;

	frames_leave(frames, time_ns, sp);
	depth = frames->stack.count;
	push_missing(frames, time_ns, path, sp, false);
	frames_emit(frames, time_ns, EVENT_SAMPLE, frames->stack.count - depth);
	pop_below(frames, time_ns, 0);
}

void frames_in(struct frames *frames, uint64_t time_ns)
{
	frames_emit(frames, time_ns, EVENT_IN, 0);
	frames->out = false;
	pop_below(frames, time_ns, 0);
}
