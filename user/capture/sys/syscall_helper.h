/*
 * syscall_helper: system calls that write breakpoints, made where a SIGKILL of the collector cannot
 * reach.
 *
 * The kernel fails to write to a target's code for a caller that is being killed, and then neither
 * undoes nor finishes the work: breakpoints stay for good. So a short-lived process makes the call.
 * It shares the collector's memory and descriptors, but not its pid, group or name. If it outlives
 * the collector, its exit closes the links, and nothing interrupts an exit. A kill that reaches the
 * helper too is left to uprobe/leaks.h.
 *
 * A helper needs no memory of its own, which would keep only the OOM killer from it: the notes of
 * leaks.h cover that kill like any other.
 */
#pragma once

#include "base/macros.h"

#define HELPER_NAME "uprobe-helper"

/* A file that is there, and locked, just while the call lasts. So only a kill of the call leaves
 * it. */
struct call_note {
	const char *path;
	const void *bytes;
	size_t size;
};

struct system_call {
	long number;
	uintptr_t arguments[5];
	const struct call_note *note; /* or NULL */
};

/* Returns the call's result, or a negative errno: -EAGAIN if no process could be started. */
int helper_call_apart(struct system_call call);

/* At a limit on processes, these make the call themselves. */
int helper_call(struct system_call call);
void helper_close(int fd);

/* If so, a descriptor may be open that the collector does not know of, or takes for closed. */
bool helper_was_killed(void);
/* Of all those that have ended. */
uint64_t helpers_cpu_ns(void);

#define ANY_CORE (-1)

/*
 * This thread's helpers will begin their calls on @core. Calls that run at once hand one lock to
 * each other for every breakpoint, and between cores that takes longer than the change itself.
 */
void helpers_keep_to_core(int core);
