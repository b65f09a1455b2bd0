/* targets: the processes of a capture, from finding them to having their probes armed. */
#pragma once

#include "capture/capture.h"
#include "capture/launch.h"
#include "capture/recorder.h"

/* Set the first group; zero the rest. */
struct targets {
	const struct capture_options *options;
	struct catalog *catalog;

	struct selection selection; /* shares its lists with the options */
	struct launch launch;
	process_array processes;
};

/* Starts the command, if there is one, and holds it. Logs a failure. */
int targets_launch(struct targets *targets, const sigset_t *signal_mask);

/* Finds the processes and their code, and checks the selection. Logs a failure. */
int targets_open(struct targets *targets);
void targets_done(struct targets *targets);

size_t targets_function_count(const struct targets *targets);
uint64_t targets_cpu_ns(const struct targets *targets);

/* Adds the mapped modules that are not armed yet. @late: they may have run. Logs a failure. */
int targets_arm(struct targets *targets, struct arming *arming, enum level level,
		enum level best_level, bool late);

/* Whether some function that is shown has no probes by the user's choice. */
bool targets_have_unselected_functions(const struct targets *targets);

/* Such as "redis-server (pid 812)". The caller frees it. */
char *targets_describe(const struct targets *targets);
