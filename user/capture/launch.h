/*
 * launch: starts a command and holds it before its first function runs. It is held by ptrace, which
 * the kernel releases if the collector dies, and nothing is written to it. Failures are logged.
 */
#pragma once

#include "capture/process.h"

#include <signal.h>

struct launch {
	pid_t pid; /* 0 if there is no command, or it has been waited for */
	bool held;
	int status; /* as a shell would give it, once it has been waited for */
};

/* Runs @command as @user, or as the user who ran sudo, with @signal_mask. Holds it after exec. */
int launch_start(struct launch *launch, char **command, const char *user,
		 const sigset_t *signal_mask);

/* Lets the dynamic loader map the libraries, holds it before they run, and refreshes @process. */
int launch_load_libraries(struct launch *launch, struct process *process);

void launch_release(struct launch *launch);
int launch_wait(struct launch *launch);

/* Ends a command that is still held, and so has done nothing yet. */
void launch_cancel(struct launch *launch);
