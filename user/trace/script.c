/*
 * A capture may lose events, so the builder takes any sequence. A script has no such excuse: each
 * thread is followed here, just closely enough to refuse an event that cannot happen.
 */
#include "trace/script.h"

#include "base/clock.h"
#include "base/log.h"
#include "trace/script_lines.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define MAX_TIME_US ((1ULL << 53) - 1)
#define MAX_TID INT32_MAX
#define MAX_THREADS (1U << 20) /* they are never folded, and a profile holds no more */

enum {
	TIME_FIELD,
	TID_FIELD,
	VERB_FIELD,
	FIRST_ARGUMENT
};

static const struct verb {
	const char *name;
	enum event_kind kind;
	size_t arguments, optional_arguments;
	const char *usage;
} verbs[] = {
	{ "call", EVENT_CALL, 2, 0, " MOD FUN" },
	{ "return", EVENT_UNWIND, 0, 0, "" },
	{ "tailcall", EVENT_TAILCALL, 2, 0, " MOD FUN" },
	{ "inside", EVENT_INSIDE, 2, 0, " MOD FUN" },
	{ "unwind", EVENT_UNWIND, 1, 0, " N" },
	{ "out", EVENT_OUT, 0, 1, " [CAUSE]" },
	{ "in", EVENT_IN, 0, 2, " [WAKER_TID RUNNABLE_US]" },
	{ "gc_start", EVENT_GC_START, 0, 0, "" },
	{ "gc_end", EVENT_GC_END, 0, 0, "" },
	{ "spawn", EVENT_SPAWN, 1, 2, " TID [MOD FUN]" },
	{ "exit", EVENT_EXIT, 0, 0, "" },
};

struct script_thread {
	uint64_t depth;
	uint32_t entry; /* the function that it was spawned in, until its first call; else NO_ID */
	bool started;	/* it was spawned, or had an event other than `inside` */
	bool out, collecting, exited;
};

struct script {
	struct script_lines lines;
	struct catalog *catalog;
	ARRAY(struct script_thread) threads;
	struct idmap thread_ids;
	uint64_t time_us;
};

static void script_done(struct script *script)
{
	script_lines_done(&script->lines);
	ARRAY_FREE(script->threads);
	idmap_clear(&script->thread_ids);
}

static int parse_number(const struct script *script, size_t index, const char *what, uint64_t least,
			uint64_t most, uint64_t *ret)
{
	const struct script_field *field = &script->lines.fields[index];
	const char *digit = field->text;
	uint64_t value = 0;

	for (; *digit >= '0' && *digit <= '9' && value <= most; digit++)
		value = value * 10 + (*digit - '0');
	if (field->quoted || *digit || value < least || value > most)
		return script_lines_error(
			&script->lines,
			"\"%.40s\" is not a valid %s; write a number from %" PRIu64 " to %" PRIu64
			", in digits only",
			field->text, what, least, most);
	*ret = value;
	return 0;
}

static int parse_id(const struct script *script, size_t index, const char *what, uint32_t *ret)
{
	uint64_t value = 0;
	int err = parse_number(script, index, what, 1, MAX_TID, &value);

	*ret = value;
	return err;
}

static uint32_t add_function(struct script *script, const char *object, const char *name)
{
	return catalog_add_function(script->catalog,
				    catalog_add_object(script->catalog, object, ""), name);
}

static int parse_function(struct script *script, size_t index, uint32_t *ret)
{
	const struct script_field *names = &script->lines.fields[index];

	if (!*names[0].text || !*names[1].text)
		return script_lines_error(&script->lines, "a name is empty; give both MOD and FUN");
	*ret = add_function(script, names[0].text, names[1].text);
	return 0;
}

static int parse_spawn(struct script *script, struct event *event)
{
	int err;

	event->other = event->tid;
	err = parse_id(script, FIRST_ARGUMENT, "TID", &event->tid);
	if (err)
		return err;
	if (script->lines.field_count > FIRST_ARGUMENT + 1)
		return parse_function(script, FIRST_ARGUMENT + 1, &event->arg);
	event->arg = add_function(script, "unknown", "thread_start");
	return 0;
}

static int parse_cause(const struct script *script, struct event *event)
{
	const char *name = script->lines.fields[FIRST_ARGUMENT].text;

	for (event->arg = 0; event->arg < WAIT_CAUSE_COUNT; event->arg++) {
		if (!strcmp(name, wait_cause_name(event->arg)))
			return 0;
	}
	return script_lines_error(
		&script->lines,
		"unknown cause \"%.40s\"; use preempted, lock, disk, network, poll, "
		"sleep, page_fault, child, probes or other",
		name);
}

static int parse_wake_up(struct script *script, struct event *event)
{
	uint64_t tid = 0, runnable_us = 0;
	int err = parse_number(script, FIRST_ARGUMENT, "WAKER_TID", 0, MAX_TID, &tid)
			  ?: parse_number(script, FIRST_ARGUMENT + 1, "RUNNABLE_US", 0, UINT32_MAX,
					  &runnable_us);

	event->arg = runnable_us;
	event->other = tid ? wakers_add(&script->catalog->wakers, tid, "") : WAKER_INTERRUPT;
	return err;
}

static const struct verb *find_verb(const struct script_field *field)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs) && !field->quoted; i++) {
		if (!strcmp(verbs[i].name, field->text))
			return &verbs[i];
	}
	return NULL;
}

static int parse_action(struct script *script, struct event *event)
{
	const struct script_lines *lines = &script->lines;
	const struct verb *verb = find_verb(&lines->fields[VERB_FIELD]);
	size_t arguments = lines->field_count - FIRST_ARGUMENT;

	if (!verb)
		return script_lines_error(
			lines,
			"unknown event \"%.40s\"; use call, tailcall, inside, return, unwind, out, "
			"in, gc_start, gc_end, spawn or exit, without quotes",
			lines->fields[VERB_FIELD].text);
	if (arguments != verb->arguments && arguments != verb->arguments + verb->optional_arguments)
		return script_lines_error(
			lines, "wrong number of fields; write TIME_US TID %s%s%s", verb->name,
			verb->usage,
			event_names_function(verb->kind) ? ", and quote a name with spaces" : "");
	event->kind = verb->kind;
	if (verb->kind == EVENT_SPAWN)
		return parse_spawn(script, event);
	if (event_names_function(verb->kind))
		return parse_function(script, FIRST_ARGUMENT, &event->arg);
	if (arguments && verb->kind == EVENT_OUT)
		return parse_cause(script, event);
	if (arguments && verb->kind == EVENT_IN)
		return parse_wake_up(script, event);
	event->arg = verb->kind == EVENT_UNWIND;
	return arguments ? parse_id(script, FIRST_ARGUMENT, "number of frames", &event->arg) : 0;
}

static int parse_event(struct script *script, struct event *event)
{
	uint64_t time_us = 0;
	int err;

	if (script->lines.field_count < FIRST_ARGUMENT)
		return script_lines_error(
			&script->lines,
			"too few fields; write TIME_US TID EVENT, parted by spaces or tabs");
	err = parse_number(script, TIME_FIELD, "TIME_US", 0, MAX_TIME_US, &time_us);
	if (err)
		return err;
	if (time_us < script->time_us)
		return script_lines_error(&script->lines,
					  "time goes back from %" PRIu64 " to %" PRIu64
					  "; sort the events by time",
					  script->time_us, time_us);
	script->time_us = time_us;
	event->time_ns = time_us * NS_PER_US;
	return parse_id(script, TID_FIELD, "TID", &event->tid) ?: parse_action(script, event);
}

static struct script_thread *thread_for(struct script *script, uint32_t tid)
{
	uint32_t index = idmap_get(&script->thread_ids, tid);

	if (index != NO_ID)
		return &script->threads.items[index];
	idmap_set(&script->thread_ids, tid, script->threads.count);
	return ARRAY_PUSH(script->threads, (struct script_thread){ .entry = NO_ID });
}

/* Returns why @thread cannot do @event now, or NULL. */
static const char *objection(const struct script_thread *thread, const struct event *event)
{
	enum event_kind kind = event->kind;

	if (thread->exited)
		return "has exited; give a new thread a new TID";
	if (kind == EVENT_EXIT)
		return NULL;
	if (kind == EVENT_IN)
		return thread->out ? NULL : "is not scheduled out; put `out` before `in`";
	if (thread->out)
		return "is scheduled out; only `in` or `exit` may follow `out` or its spawn";
	if (kind == EVENT_OUT)
		return NULL;
	if (kind == EVENT_GC_END)
		return thread->collecting ? NULL
					  : "is not collecting; put `gc_start` before `gc_end`";
	if (thread->collecting)
		return "is collecting; only `gc_end`, `out`, `in` or `exit` may follow `gc_start`";
	if (kind == EVENT_INSIDE && thread->started)
		return "has started; put `inside` before all its other events, and do not spawn it";
	if (kind == EVENT_TAILCALL && !thread->depth)
		return "has no frame to replace; use `call`, or declare one with `inside`";
	if (kind == EVENT_UNWIND && event->arg > thread->depth)
		return "leaves more frames than it has; declare older ones with `inside`";
	return NULL;
}

static void follow(struct script_thread *thread, const struct event *event)
{
	enum event_kind kind = event->kind;

	if (kind == EVENT_INSIDE || (kind == EVENT_CALL && event->arg != thread->entry))
		thread->depth++;
	if (kind == EVENT_UNWIND)
		thread->depth -= event->arg;
	if (kind == EVENT_CALL || kind == EVENT_TAILCALL || kind == EVENT_UNWIND)
		thread->entry = NO_ID;
	if (kind == EVENT_GC_START || kind == EVENT_GC_END)
		thread->collecting = kind == EVENT_GC_START;
	thread->started |= kind != EVENT_INSIDE;
	thread->out = kind == EVENT_OUT;
	thread->exited = kind == EVENT_EXIT;
}

static int check_event(struct script *script, const struct event *event)
{
	uint32_t tid = event->kind == EVENT_SPAWN ? event->other : event->tid;
	struct script_thread *thread = thread_for(script, tid);
	const char *why = objection(thread, event);

	if (why)
		return script_lines_error(&script->lines, "thread %u %s", tid, why);
	follow(thread, event);
	if (event->kind != EVENT_SPAWN)
		return 0;
	if (idmap_get(&script->thread_ids, event->tid) != NO_ID)
		return script_lines_error(&script->lines,
					  "thread %u exists already; spawn a TID not seen before",
					  event->tid);
	*thread_for(script, event->tid) = (struct script_thread){
		.depth = 1, .entry = event->arg, .started = true, .out = true
	};
	return 0;
}

int script_read(FILE *stream, const char *path, struct catalog *catalog, struct event_sink sink)
{
	CLEANUP(script_done) struct script script = { .catalog = catalog };
	int status;

	script_lines_init(&script.lines, stream, path);
	while ((status = script_lines_next(&script.lines)) > 0) {
		struct event event = { 0 };
		int err = parse_event(&script, &event) ?: check_event(&script, &event);

		if (!err && script.threads.count > MAX_THREADS)
			err = script_lines_error(&script.lines,
						 "there are over %u threads; split the script",
						 MAX_THREADS);
		err = err ?: sink.write(sink.context, &event, 1);
		if (err)
			return err;
	}
	if (!status && !script.threads.count)
		return log_error(-ENODATA,
				 "%s holds no events; write one a line, as TIME_US TID EVENT",
				 path);
	return status;
}
