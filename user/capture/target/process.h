/* process: a target, and the code that it has mapped, as /proc shows them. */
#pragma once

#include "capture/code/registry.h"
#include "capture/runtime/runtimes.h"
#include "capture/sys/procfs.h"

struct inactive_stacks;

struct mapping {
	uint64_t start, end;
	uint64_t bias; /* until the module is open, the offset in its file */
	struct module *module;
	uint64_t neighbour; /* if it is moved, where the mapping begins that has that offset */
	bool is_moved;	    /* it is a copy of the module's code, in the original's place */
};

typedef ARRAY(struct mapping) mapping_array;

enum life_state {
	LIFE_REPORTED, /* only its records are known. Most children end as that */
	LIFE_RUNNING,  /* it has a pidfd */
	LIFE_ENDED,
};

/* How its mappings stand to what the kernel has. */
enum image_state {
	IMAGE_KNOWN,
	IMAGE_STALE,	/* they have changed since they were read */
	IMAGE_OPENING,	/* the loader is reading some of the new files */
	IMAGE_SPAWNING, /* until its exec, it stays in the file that made it, such as libc */
};

/* Whether it will stop for the collector's ptrace thread. */
enum hold_state {
	HOLD_NONE,
	HOLD_DUE,
	HOLD_LOADING, /* due, before any code of its new program runs */
	HOLD_MISSED,  /* due, but another of its threads has loaded code and gone on */
	HOLD_STOPPED, /* it has, and waits for its probes */
};

/* A link by pid follows a process's main thread. */
enum leader_state {
	LEADER_RUNS,
	LEADER_REPLACED, /* by the exec of another thread, so its links are dead */
	/* A new link would never fire. Any tracer that closes one on its files may silence the old.
	 */
	LEADER_LOST,
};

/* Whether it is one of the processes that get links by pid. */
enum admission {
	ADMISSION_WAITING,
	ADMISSION_INHERITED, /* waiting, with its parent's breakpoints */
	ADMISSION_TAKEN,
	ADMISSION_NEVER,
};

/* Whether it has all the probes that there are for its modules. */
enum coverage {
	COVERAGE_PARTIAL,
	COVERAGE_ARMED, /* it has now, but earlier records may still wait in the ring */
	COVERAGE_FULL,
};

struct process {
	uint32_t pid;
	int pidfd; /* or -1 */
	struct registry *registry;
	module_array modules;	/* that it has mapped; its program is first */
	mapping_array mappings; /* the executable ones, by address */
	mapping_array opening;	/* those that are to replace them */
	uint64_t entry;		/* the address at which its program starts */
	module_array linked;	/* the modules in which it gets links by pid */
	struct runtimes runtimes;
	/* As last known, since /proc says nothing of one that has ended. */
	char comm[MAX_COMM_LENGTH + 1];	  /* or "" */
	char *exec_name;		  /* that its program was started by, or NULL */
	char *cgroup;			  /* or NULL */
	uint64_t pid_namespace;		  /* or 0 */
	struct inactive_stacks *inactive; /* the recorder's, as is the next */
	uint32_t thread_count;

	enum life_state life;
	enum image_state image;
	enum hold_state hold;
	enum leader_state leader;
	enum admission admission;
	enum coverage coverage;
	bool is_child, has_execed;
	bool in_window;
	bool has_left; /* some links of its own may still be closing */

	uint64_t image_ns;   /* when it forked or called exec, if that was during the capture */
	uint64_t image_mark; /* tells the program that it was found with from a later one, or 0 */
	uint64_t earlier_cpu_ns; /* that it had used when it became a target */
	uint64_t cpu_ns;	 /* since then, when it was last read */
	uint64_t ran_ns;	 /* the same, as its records show it */
	uint64_t window_cpu_ns;	 /* cpu_ns at its last window */
	uint64_t ranked_cpu_ns;	 /* cpu_ns when the busiest were last picked */
};

/* Checks that @pid can be profiled, and starts to read its mappings. Logs a failure. */
int process_open(uint32_t pid, struct registry *registry, struct process **ret);
/* After that, once the loader is done. Logs a failure. */
int process_check_code(const struct process *process);
/* One that is LIFE_REPORTED, with the mappings of @parent unless that is NULL. It opens no file. */
struct process *process_new(uint32_t pid, struct registry *registry, const struct process *parent);
/* The same for one that was there before it became a target, with a pidfd. */
struct process *process_find(uint32_t pid, struct registry *registry);
void process_free(struct process *process); /* accepts NULL */
DEFINE_CLEANUP(struct process *, process_free)

/* Reads the mappings again. One that has ended keeps its last ones. */
void process_refresh(struct process *process);
/* Call after the loader has finished a job. It may end IMAGE_OPENING. */
void process_take_modules(struct process *process);
/* Whether it has called exec since it was found. */
bool process_has_new_image(const struct process *process);
/* Forgets all that an exec does away with. */
void process_forget_image(struct process *process);
/* Attaches the runtimes of its files. Both return whether it has code that only samples show. */
bool process_attach_runtimes(struct process *process, struct kernel *kernel,
			     struct catalog *catalog);
/* Has its runtimes look for news. It must be LIFE_RUNNING. */
bool process_poll_runtimes(struct process *process);

/* False once it has ended, when its pid may be another's, and while it is LIFE_REPORTED. */
bool process_is_alive(const struct process *process);

static inline bool process_is_leaderless(const struct process *process)
{
	return process->leader == LEADER_LOST;
}

static inline bool process_has_probes(const struct process *process, const struct module *module)
{
	return module->is_shared || modules_contain(&process->linked, module);
}

static inline struct module *process_program(const struct process *process)
{
	return process->modules.count ? process->modules.items[0] : NULL;
}

bool process_maps(const struct process *process, const struct module *module);
const struct mapping *process_mapping_at(const struct process *process, uint64_t address);
struct function *process_function_at(const struct process *process, uint64_t address);

/* Whether @address of @module has the file's own pages in it, and yet shows no breakpoint. */
bool process_lacks_breakpoint(const struct process *process, const struct module *module,
			      uint64_t address);

struct plan_options process_plan_options(const struct process *process, enum returns_mode returns);
/* Whether @test holds for its program, or for a library outside the C runtime. */
bool process_has_binary(const struct process *process, bool (*test)(const struct binary *binary));
/* Its program's name, as it was started. */
const char *process_name(const struct process *process);

/* Brings cpu_ns up to date, and returns it. */
uint64_t process_cpu_ns(struct process *process);
