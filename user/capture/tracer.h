/*
 * tracer: stops a launched command and its descendants whenever they get new code, until the
 * collector has probed it.
 *
 * It uses ptrace, from a thread of its own. When that thread ends, however it does, the kernel lets
 * them all go, and none is interrupted or loses a signal.
 */
#pragma once

#include "capture/kernel.h"

#include <sys/types.h>

struct tracer;

/* A process that waits for tracer_release(). There is one at a time. */
struct hold {
	uint32_t pid;
	bool is_exec;
	bool ran_unheld; /* some of its new code has run already */
	bool is_end;	 /* it is the command, and has ended instead */
	int status;	 /* then as waitpid() gives it */
};

/* Starts to trace @pid, a child that has yet to exec. Returns a negative errno, and logs nothing.
 */
int tracer_start(pid_t pid, bool follows_children, struct tracer **ret);
/* From now on, @kernel may ask for holds with signals. Call it during a hold. */
void tracer_set_kernel(struct tracer *tracer, const struct kernel *kernel);

/* Becomes readable at each hold. */
int tracer_fd(const struct tracer *tracer);
/* False if there is none. */
bool tracer_take_hold(struct tracer *tracer, struct hold *ret);
/* With @for_good, that thread is traced no longer, and nor is what it starts. */
void tracer_release(struct tracer *tracer, bool for_good);

/* Lets all go. True if the last hold, taken or not, was the end of the command. Accepts NULL. */
bool tracer_free(struct tracer *tracer, int *ret_status);
