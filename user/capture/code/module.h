/*
 * module: one ELF file: its functions, and which of them are wanted. All the targets that map the
 * file share its plan and its functions' levels.
 */
#pragma once

#include "binary/lines.h"
#include "binary/plan/plan.h"
#include "capture/code/function.h"
#include "capture/code/selection.h"
#include "trace/catalog.h"

#include <sys/stat.h>

struct runtime;

typedef ARRAY(struct module *) module_array;

enum module_state {
	MODULE_OPENING, /* the loader has it */
	MODULE_OPEN,
	MODULE_CLOSED, /* it could not be read, or has been released */
};

enum module_arming {
	ARMING_UNDECIDED,
	ARMING_EARLY, /* whole, as soon as it has a plan */
	ARMING_LATE,  /* in order of worth, once something in it has run */
};

struct module {
	enum module_state state;
	int fd;
	int lower_fd; /* of the file that runs, if an overlay has hidden it; or -1 */
	struct stat opened_as;
	uint64_t found_ns;
	uint64_t device, inode;	       /* as the maps file has them */
	struct binary *binary;	       /* NULL for JIT code */
	const struct module *original; /* an equal file, whose binary it shares, or NULL */
	struct plan *plan;	       /* NULL until module_plan() */
	bool is_planning;	       /* the next three are settled from then on */
	bool borrows_plan, plan_is_wary, plan_allows_shadow_stack;
	char *name;	/* the file's base name */
	char *known_as; /* the same, or for a program the link that it was started by */
	char *title;	/* that, numbered if another file has it too */
	char *started_as;
	char *build_id; /* NULL for JIT code */
	struct module *next_with_inode;
	struct function *functions; /* its own, and then a leaf for each import */
	uint32_t function_count, selected_count, pinned_count;
	string_array called_as;
	ARRAY(struct function *) providers; /* a leaf for each library that its leaves lead into */
	bool knows_collectors;		    /* those of known runtimes need no --gc */
	bool selected;
	bool is_chosen; /* --only or --object has named what is selected in it */
	bool hidden;	/* the C runtime, unless it is selected: its frames are not shown */
	bool has_bound_leaves;
	bool is_go;
	bool is_source;		       /* its name is the path of a file of interpreted code */
	const struct runtime *runtime; /* that it is the main file of, or NULL */
	void *runtime_facts;	       /* what that has found in it; freed with free() */

	enum module_arming arming;
	bool is_shared;		      /* only targets map it, and its links have no pid */
	bool is_unused;		      /* no process mapped it at the last look */
	const char *reason;	      /* why it can have no probes, if that is known */
	uint32_t file;		      /* the governor's number for it, or NO_ID */
	uint32_t first_number;	      /* of its functions, once it has that */
	uint32_t sighted_count;	      /* how many of its functions stacks have shown */
	uint32_t stranger_count;      /* how many processes map it that are no targets */
	uint32_t linked_count;	      /* how many processes get links by pid in it */
	struct idmap return_watchers; /* return address to a function with a resume site after it */
	struct idmap known_moves;     /* has the start of each part that some process has moved */
	struct idmap chain_ids;
	ARRAY(struct tail_chain) chains;
};

/* Takes the descriptor. @started_as is for a program, or "". */
struct module *module_new(int fd, const char *name, const char *started_as);
/* Sets original first, if there is one. Returns the errors of binary_open(). Logs nothing. */
int module_read(struct module *module, const struct selection *selection,
		struct debug_search search);
/* Frees all but its names and its functions, to which others may still point. */
void module_close(struct module *module);
void module_free(struct module *module); /* accepts NULL */
DEFINE_CLEANUP(struct module *, module_free)

/* Why module_read() failed, and the remedy. */
const char *module_strerror(int err);

enum file_change {
	FILE_UNCHANGED,
	FILE_TOUCHED, /* renamed, unlinked, given a new mode, or rewritten by cp -p */
	FILE_REWRITTEN,
};

/* Since it was opened. A plan for other contents would put breakpoints inside instructions. */
enum file_change module_file_change(const struct module *module);

/* Of the file to put probes in. */
static inline int module_probed_fd(const struct module *module)
{
	return module->lower_fd < 0 ? module->fd : module->lower_fd;
}

static inline bool module_shares_file(const struct module *module, const struct module *other)
{
	return module->inode == other->inode && module->device == other->device;
}

struct object_names module_names(const struct module *module);
struct function_names function_names(const struct function *function);

bool modules_contain(const module_array *modules, const struct module *module);

/* Keeps the leaves that lead into the C runtime, with @neighbours mapped beside it. */
void module_bind_leaves(struct module *module, const module_array *neighbours);
struct function *module_leaf_named(const struct module *module, const char *name); /* or NULL */

/* The SONAME that the symbol of @leaf asks for, or "". */
const char *leaf_library(const struct function *leaf);

/* The steps of planning. Only the second is slow, and only that may run on the loader. */
void module_prepare_plan(struct module *module, const module_array *neighbours,
			 const struct plan_options *options);
struct plan *module_make_plan(const struct module *module, const module_array *neighbours,
			      struct plan_options options); /* NULL if it was given up */
/* Gives each selected function a reason, if it can have no probes. */
void module_take_plan(struct module *module, struct plan *plan);

/* Whether it was wanted and has no probes. Nobody wants the stubs that the linker adds. */
bool function_is_missed(const struct function *function);
/* Whether it has code that matters, and that only samples can see. */
bool module_needs_samples(const struct module *module);

/* plan_tail_chain() for a return address in @module, remembered. With no plan, only what was
 * called. */
struct tail_chain module_tail_chain(struct module *module, uint64_t return_address,
				    const struct function *callee);

static inline bool function_is_hidden(const struct function *function)
{
	return function->module->hidden || function->is_runtime_import;
}

uint32_t module_register(const struct module *module, struct catalog *catalog);
uint32_t function_object(const struct function *function, struct catalog *catalog);
uint32_t function_register(struct function *function, struct catalog *catalog);
/* Some of its time went to a caller. That alone gives it no row. */
void function_cut_short(struct function *function, struct catalog *catalog);
/* For reading lines: at most @time_ns, and no memory that writing the profile will need. */
struct line_allowance module_line_allowance(uint64_t time_ns);
/*
 * Says where its functions are defined, and resolves @instructions in the same pass. That is slow,
 * so it waits until its probes are off. It takes @time_ns at most.
 */
void module_add_sources(struct module *module, struct catalog *catalog,
			struct line_request instructions, uint64_t time_ns);

/* The function's id in @catalog. It is added on first use, so files name only what ran. */
static inline uint32_t function_id(struct function *function, struct catalog *catalog)
{
	return function->catalog_id != NO_ID ? function->catalog_id
					     : function_register(function, catalog);
}
