/* Processes are in one array by pid: 8 MiB, of which only the pages in use take memory. */
#include "trace/programs.h"

#include "base/hash.h"

#include <string.h>

static bool is_same_text(const char *kept, const char *text)
{
	return !strncmp(kept, text ?: "", PROGRAM_MAX_TEXT);
}

static bool is_same(const struct process_description *kept, const struct process_description *other)
{
	return is_same_text(kept->program, other->program) &&
	       is_same_text(kept->comm, other->comm) && is_same_text(kept->unit, other->unit) &&
	       is_same_text(kept->container, other->container);
}

static uint64_t first_key(const struct process_description *description)
{
	const char *texts[] = { description->program, description->comm, description->unit,
				description->container };
	uint64_t key = 0;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		const char *text = texts[i] ?: "";

		key = key * 31 + hash_name(text, strnlen(text, PROGRAM_MAX_TEXT));
	}
	return key;
}

static char *copy_text(const char *text)
{
	return xasprintf("%.*s", PROGRAM_MAX_TEXT, text ?: "");
}

uint32_t programs_add(struct programs *programs, const struct process_description *description)
{
	uint64_t key;
	uint32_t id;

	for (key = first_key(description); (id = idmap_get(&programs->ids, key)) != NO_ID; key++) {
		if (is_same(programs_get(programs, id), description))
			return id;
	}
	if (programs->list.count == PROGRAMS_MAX)
		return NO_PROGRAM;
	ARRAY_PUSH(programs->list, (struct process_description){
					   .program = copy_text(description->program),
					   .comm = copy_text(description->comm),
					   .unit = copy_text(description->unit),
					   .container = copy_text(description->container),
				   });
	idmap_set(&programs->ids, key, programs->list.count);
	return programs->list.count;
}

const struct process_description *programs_get(const struct programs *programs, uint32_t program)
{
	static const struct process_description none = { "", "", "", "" };

	return program == NO_PROGRAM ? &none : &programs->list.items[program - 1];
}

struct pid_entry programs_process(const struct programs *programs, uint32_t pid)
{
	return pid < programs->pid_end ? programs->by_pid[pid] : (struct pid_entry){ 0 };
}

void programs_set_process(struct programs *programs, uint32_t pid, uint32_t program, uint32_t flags)
{
	struct pid_entry process = programs_process(programs, pid);

	flags |= process.flags & ~PROCESS_THREAD;
	if (!pid || pid >= PID_LIMIT || (process.program == program && process.flags == flags))
		return;
	if (process.flags & PROCESS_FOLDED && process.program != program)
		flags |= PROCESS_MIXED;
	if (programs->tracks_changes && !process.changed)
		ARRAY_PUSH(programs->changed_pids, pid);
	if (!programs->by_pid)
		programs->by_pid = xcalloc(PID_LIMIT, sizeof(*programs->by_pid));
	programs->by_pid[pid] = (struct pid_entry){ .program = program,
						    .flags = flags,
						    .changed = programs->tracks_changes };
	programs->pid_end = MAX(programs->pid_end, pid + 1);
}

void programs_note_folding(struct programs *programs, uint32_t pid, uint32_t program)
{
	uint32_t latest = programs_process(programs, pid).program;

	programs_set_process(programs, pid, latest,
			     PROCESS_FOLDED | (latest == program ? 0 : PROCESS_MIXED));
}

void programs_forget_changes(struct programs *programs)
{
	ARRAY_FOREACH(pid, programs->changed_pids)
		programs->by_pid[*pid].changed = false;
	programs->changed_pids.count = 0;
	programs->tracks_changes = true;
}

void programs_forget_processes(struct programs *programs)
{
	free(TAKE(programs->by_pid));
	programs->pid_end = 0;
	ARRAY_FREE(programs->changed_pids);
}

void programs_done(struct programs *programs)
{
	ARRAY_FOREACH(description, programs->list) {
		free((char *)description->program);
		free((char *)description->comm);
		free((char *)description->unit);
		free((char *)description->container);
	}
	ARRAY_FREE(programs->list);
	idmap_clear(&programs->ids);
	programs_forget_processes(programs);
}
