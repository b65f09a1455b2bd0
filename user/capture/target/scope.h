/* scope: targets that are chosen by what they are, and not by pid. */
#pragma once

#include "capture/options.h"
#include "capture/target/processes.h"

/* Logs why it can never match, if so. */
int scope_check(const struct scope *scope);
/* Such as "unit nginx". The caller frees it. */
char *scope_describe(const struct scope *scope);

/* Adds @pid to @processes if it is in @scope and not there yet, and returns it. @comm may be NULL.
 */
struct process *scope_take(const struct scope *scope, struct processes *processes, uint32_t pid,
			   const char *comm, uint64_t image_ns);

/* Tells @catalog the program, unit and container that @process has, or had at its end. Its comm is
 * read anew, unless a record has just given it. */
void scope_describe_process(struct process *process, bool has_new_comm, struct catalog *catalog);

/* For a process that is gone, and whose cgroup can no longer be read. */
bool scope_may_have_matched(const struct scope *scope, const char *comm, bool has_moved);
