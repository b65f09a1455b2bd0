/* targets: the processes of a capture, from finding them to having their probes armed. */
#pragma once

#include "capture/capture.h"
#include "capture/launch.h"
#include "capture/recorder.h"

/* Set the first group; zero the rest. */
struct targets {
	const struct capture_options *options;
	struct catalog *catalog;

	struct launch launch;
	process_array processes;
};

/* Finds the processes, or launches and holds the command, and checks the selection. Logs why not.
 */
int targets_open(struct targets *targets, const sigset_t *signal_mask);
void targets_done(struct targets *targets);

/* Arms each mapped module that is not armed yet. @late: it may have run already. Logs a failure. */
int targets_arm(struct targets *targets, struct probes *probes, bool late);

/* Whether some function that is shown has no probes by the user's choice. */
bool targets_have_unselected_functions(const struct targets *targets);

/* Such as "redis-server (pid 812)". The caller frees it. */
char *targets_describe(const struct targets *targets);
