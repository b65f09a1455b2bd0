/* module: one ELF file as one process uses it: its functions, and which of them are wanted. */
#pragma once

#include "binary/plan.h"
#include "capture/function.h"
#include "capture/selection.h"
#include "trace/catalog.h"

#include <sys/types.h>

typedef ARRAY(struct module *) module_array;

struct module {
	const module_array *neighbours; /* all of its process, or NULL */
	int fd;
	dev_t device;
	ino_t inode;
	struct binary *binary;
	struct plan *plan; /* NULL until module_plan() */
	char *name;	   /* the file's base name */
	char *started_as;
	struct function *functions;
	uint32_t function_count;
	bool selected;
	bool hidden; /* the C runtime, unless it is selected: its frames are not shown */
	bool armed;
	bool armed_late; /* it may have run before its probes were in place */
	uint32_t first_number, first_shard,
		shard_size;	      /* see arming.h; no size until it has shards */
	struct idmap return_watchers; /* return address to a function with a resume site after it */
	struct idmap chain_ids;
	ARRAY(struct tail_chain) chains;
};

/* Takes @fd, also on failure. Returns the errors of binary_open(). Logs nothing. */
int module_open(int fd, const char *name, const char *started_as, const struct selection *selection,
		struct module **ret);
void module_free(struct module *module); /* accepts NULL */
DEFINE_CLEANUP(struct module *, module_free)

/* Why module_open() failed, and the remedy. */
const char *module_strerror(int err);

struct object_names module_names(const struct module *module);
struct function_names function_names(const struct function *function);

/* Gives each selected function a plan, or a reason. */
void module_plan(struct module *module, struct plan_options options);

/* plan_tail_chain() for a return address in @module, remembered. */
struct tail_chain module_tail_chain(struct module *module, uint64_t return_address,
				    const struct function *callee);

/* Logs why, and fails, if a glob matches nothing in @modules or no selected function has a name. */
int modules_check_selection(const module_array *modules, const struct selection *selection);

uint32_t function_register(struct function *function, struct catalog *catalog);

/* The function's id in @catalog. It is added on first use, so files name only what ran. */
static inline uint32_t function_id(struct function *function, struct catalog *catalog)
{
	return function->catalog_id != NO_ID ? function->catalog_id
					     : function_register(function, catalog);
}
