/*
 * catalog: all that a trace or a profile knows besides its events or trees: the names that ids
 * stand for, and how the capture was made. Entries are added before the first event that uses them.
 */
#pragma once

#include "base/alloc.h"
#include "base/idmap.h"
#include "trace/gaps.h"
#include "trace/programs.h"
#include "trace/spots.h"
#include "trace/wakers.h"

#include <string.h>

/* Every catalog starts with fprof's pseudo-functions. They have no object (NO_ID). */
enum {
	FUNCTION_UNDEFINED,
	FUNCTION_SUSPEND,
	FUNCTION_GARBAGE_COLLECT,
	FIRST_REAL_FUNCTION
};

/* A longer name is cut and ends in a hash of the whole; any other text is just cut. */
#define CATALOG_MAX_TEXT (1U << 20)
#define CATALOG_MAX_NOTES 1000
#define CATALOG_MAX_THREADS (1U << 18) /* later tids go without a name and a pid */

/* The values are stored in files. */
enum function_flag {
	/* Shown as garbage_collect, with all that it calls. */
	FUNCTION_COLLECTOR = 1 << 0,
	/* It had no probes: its count is not known, and its time only from samples. */
	FUNCTION_UNMEASURED = 1 << 1,
	/* Its probes were missing for part of the capture: its figures are lower bounds. */
	FUNCTION_PARTIAL = 1 << 2,
	/* Its returns were not seen all the time, so its times come from samples. */
	FUNCTION_SAMPLED = 1 << 3,
	/* Its calls were not counted all the time, so its count is an estimate. */
	FUNCTION_ESTIMATED = 1 << 4,
	/*
	 * Its times are lower bounds. It jumped to code without probes, whose end was not seen; or
	 * it was not selected, and a caller kept samples of it.
	 */
	FUNCTION_CUT_SHORT = 1 << 5,
	/* It was on a stack that was set aside for an unknown time: its ACC is a lower bound. */
	FUNCTION_LACKS_PARKED = 1 << 6,
	/* Coroutines took turns in its stack's memory, so its frames may have been mixed up. */
	FUNCTION_SHARES_STACK = 1 << 7,
	/* Nothing bounds its count from above. This says nothing of its times. */
	FUNCTION_AT_LEAST = 1 << 8,
	/* --func named it, so its slowest calls are kept. */
	FUNCTION_NAMED = 1 << 9,
	FUNCTION_ALL_FLAGS = (1 << 10) - 1, /* a file with any other is refused */
};

/* The reasons of unmeasured functions that nobody asked for, and so are no gap in a capture. */
#define REASON_NOT_SELECTED "not selected"
#define REASON_NOT_SAMPLED "no sample shows where this time went"
#define REASON_INLINED "it is inlined, so it has no calls"
#define REASON_KERNEL "the kernel's functions are only sampled"

#define REASON_INTERPRETED "interpreted code cannot take probes"
#define REASON_JIT_CODE "JIT code cannot take probes"
/* A function with this reason is named "name/arity", and its object is its module. */
#define REASON_ERLANG_CODE "Erlang's " REASON_JIT_CODE

/* Reports look for this note, so its words are a part of the files' format. */
#define NOTE_OTHER_ROOT                                                                            \
	"A target had its own root folder, as in a container, so no source is quoted."

/* The object of the stand-ins for code that is not known, such as a thread's start. */
#define OBJECT_UNKNOWN "unknown"
#define OBJECT_KERNEL "kernel"
#define TRUNCATED_STACK "truncated_stack" /* its stand-in for outer frames that are not known */

struct catalog_object {
	char *name;	       /* the ELF file's base name */
	char *build_id;	       /* hex, or "" */
	bool has_other_builds; /* they were merged into it */
};

struct catalog_function {
	uint32_t object;
	uint32_t flags;	   /* enum function_flag */
	char *name;	   /* demangled; any bytes but NUL */
	char *reason;	   /* why it is unmeasured or partial, or NULL */
	char *file;	   /* of its source, or NULL */
	uint32_t line;	   /* 0 if it is not known */
	uint32_t clumping; /* from version 6: so many of its samples count as one; or 0 */
	bool is_set_aside; /* only processes that were not picked have it; not stored */
};

static inline bool function_is_interpreted(const struct catalog_function *function)
{
	return function->reason && !strcmp(function->reason, REASON_INTERPRETED);
}

/* The parked goroutines of a process count as one thread, with a tid that no real one has. */
static inline uint32_t parked_tid(uint32_t pid)
{
	return 1U << 31 | pid;
}

static inline bool tid_is_parked(uint32_t tid)
{
	return tid >> 30 == 2;
}

struct catalog_thread {
	uint32_t tid, pid;
	char *comm;
	bool has_other_pids; /* the tid has belonged to another process too */
	bool changed;	     /* private: it is in changed_threads */
};

/* The values are stored in files. */
enum profile_mode {
	MODE_FPROF,
	MODE_EPROF,
	MODE_CPROF, /* counts only: no times, and no callers */
};

/* How the events were obtained. All zeros for an event script. */
struct capture_facts {
	bool captured; /* from a real process, not a script */
	char *host, *kernel;
	char *target;	     /* such as "redis-server (pid 812)" */
	char *options;	     /* the capture options, as typed */
	uint64_t started_ns; /* since 1970 */
	uint64_t duration_ns;
	uint64_t lost_events;
	uint64_t probe_hits, stepped_hits;
	uint64_t overhead_ns;	/* CPU time that the whole run cost the target */
	uint64_t target_cpu_ns; /* the target's in the whole run, that included */
	uint64_t own_cpu_ns;	/* fprofbpf's, with its helpers; 0 if it is not known */
	/* The calibrated cost of one probe hit. */
	uint32_t emulated_ns, stepped_ns, uretprobe_ns;
	uint32_t mode;		     /* enum profile_mode */
	uint32_t budget_ppm;	     /* of the target's CPU time; 0 for none */
	uint64_t credit_ns;	     /* what a launched command could cost beyond that */
	uint64_t sample_interval_ns; /* the mean CPU time between samples; 0 if none were taken */
	uint64_t samples, unrooted_samples;
	uint64_t windows;	  /* in which hot functions were counted */
	uint64_t inferred_stacks; /* from version 6: waits that took an earlier one's stack */
	uint64_t unwatched_waits; /* that were only summed, and got no stack of their own */
	bool is_crowd;		  /* most processes had no probes, and have no gap to say so */
	bool is_partial; /* so did some functions, and one that is not named may have been called */
	string_array notes; /* sentences on what the capture could not see */
};

struct catalog {
	ARRAY(struct catalog_object) objects;
	ARRAY(struct catalog_function) functions;
	ARRAY(struct catalog_thread) threads;
	struct gaps gaps;
	struct programs programs;
	struct wakers wakers;
	struct spots spots;
	struct capture_facts facts;
	/* Private. */
	struct idmap object_ids, function_ids, thread_ids, note_ids;
	u32_array changed_functions, changed_threads; /* since a trace writer last looked */
};

struct catalog *catalog_new(void);
void catalog_free(struct catalog *catalog); /* accepts NULL */
DEFINE_CLEANUP(struct catalog *, catalog_free)

/* These find or add by name, and copy their strings. */
uint32_t catalog_add_object(struct catalog *catalog, const char *name, const char *build_id);
uint32_t catalog_add_function(struct catalog *catalog, uint32_t object, const char *name);

/* Adds @flags. The first @reason that is not NULL stays. */
void catalog_mark_function(struct catalog *catalog, uint32_t function, uint32_t flags,
			   const char *reason);

static inline uint32_t catalog_shown_as(const struct catalog *catalog, uint32_t function)
{
	uint32_t flags = catalog->functions.items[function].flags;

	return flags & FUNCTION_COLLECTOR ? FUNCTION_GARBAGE_COLLECT : function;
}

/* Whether it is an inlined function or the kernel's, which only --expand shows. */
bool catalog_is_expanded(const struct catalog *catalog, uint32_t function);

void catalog_name_thread(struct catalog *catalog, uint32_t tid, uint32_t pid, const char *comm);
const struct catalog_thread *catalog_find_thread(const struct catalog *catalog, uint32_t tid);

/* Sets has_other_pids, if the thread is named. */
void catalog_share_thread(struct catalog *catalog, uint32_t tid);

/* The one process that @tid belonged to, or ANY_PID. */
uint32_t catalog_pid_of(const struct catalog *catalog, uint32_t tid);

/* The first @file that is neither NULL nor empty stays. */
void catalog_set_source(struct catalog *catalog, uint32_t function, const char *file,
			uint32_t line);

/* The largest stays. */
/* Only version 6 files have this, for samples that were taken in bursts. */
void catalog_set_clumping(struct catalog *catalog, uint32_t function, uint32_t clumping);

/*
 * Process @pid ran for a while without probes in @object. The figures of that object's functions
 * are then lower bounds in its threads and in the totals, but not in other threads.
 */
void catalog_add_gap(struct catalog *catalog, uint32_t pid, uint32_t object);

/*
 * Says what a process is, again after an exec. It may come before or after the events of its
 * threads. A thread keeps the description that stood at its exit, if there was one by then.
 */
void catalog_describe_process(struct catalog *catalog, uint32_t pid,
			      const struct process_description *description);

bool catalog_is_truncation(const struct catalog *catalog, uint32_t function);

static inline bool catalog_has_programs(const struct catalog *catalog)
{
	return catalog->programs.list.count;
}

/* That of the latest owner of @tid, or NO_PROGRAM. */
uint32_t catalog_program_of(const struct catalog *catalog, uint32_t tid);

/* Forgets all the tids and pids. A gap is then one of every process. */
void catalog_forget_threads(struct catalog *catalog);

/* Empties the lists of changes. */
void catalog_forget_changes(struct catalog *catalog);

/* Adds a note to the facts, unless it is there already. */
void catalog_add_note(struct catalog *catalog, const char *note);
