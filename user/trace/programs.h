/* programs: what each process of a host's capture is, in memory that no number of them can grow. */
#pragma once

#include "base/alloc.h"
#include "base/idmap.h"

/* Programs are numbered from 1. This stands for a process that is not described. */
#define NO_PROGRAM 0
#define PROGRAMS_MAX 4095 /* processes of further programs have NO_PROGRAM */
#define PROGRAM_MAX_TEXT 255
#define PID_LIMIT (1U << 22) /* the kernel's own */

/* What a process of a host's capture is. Any of the texts may be "". */
struct process_description {
	const char *program;   /* its executable's base name */
	const char *comm;      /* of its main thread */
	const char *unit;      /* systemd's, such as "nginx.service" */
	const char *container; /* a short id, or the like */
};

/* The values are stored in files. */
enum process_flag {
	PROCESS_FOLDED = 1 << 0, /* some thread of this pid has no tree of its own */
	PROCESS_MIXED = 1 << 1,	 /* and that thread may be of another program than the pid's */
	PROCESS_THREAD =
		1
		<< 2, /* this is the tid of a thread without a name; lasts until the next change */
	PROCESS_ALL_FLAGS = (1 << 3) - 1,
};

struct pid_entry {
	uint16_t program : 12;
	uint16_t flags : 3;   /* enum process_flag */
	uint16_t changed : 1; /* private: it is in changed_pids */
};

/* All zeros is an empty one. */
struct programs {
	ARRAY(struct process_description) list; /* owns its texts */
	uint32_t pid_end;			/* no pid from here on is known */
	/* Private. */
	struct pid_entry *by_pid;
	struct idmap ids;
	bool tracks_changes;
	u32_array changed_pids;
};

/* Finds or adds, and copies the texts. */
uint32_t programs_add(struct programs *programs, const struct process_description *description);

/* All its texts are "" for NO_PROGRAM. */
const struct process_description *programs_get(const struct programs *programs, uint32_t program);

/* All zeros for a pid that is not known. */
struct pid_entry programs_process(const struct programs *programs, uint32_t pid);

/* Replaces the program of @pid, and adds @flags. */
void programs_set_process(struct programs *programs, uint32_t pid, uint32_t program,
			  uint32_t flags);

/* Records that a thread of @pid went to the folded tree of @program. */
void programs_note_folding(struct programs *programs, uint32_t pid, uint32_t program);

/* Empties changed_pids, which is only kept from the first call on. */
void programs_forget_changes(struct programs *programs);
void programs_forget_processes(struct programs *programs);
void programs_done(struct programs *programs);
