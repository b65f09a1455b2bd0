/* support: what capturing needs from the kernel and from the user's privileges. */
#pragma once

#include "base/macros.h"

struct requirement {
	const char *name;
	bool (*is_met)(void);
	const char *problem; /* the cause and the remedy */
};

/* In the order to check them. The last has no name. */
extern const struct requirement support_requirements[];

/* Logs the first requirement that is not met, and returns -EPERM. */
int support_require(void);

/* Readies the way of probing that this kernel needs. Logs a failure. */
int support_require_method(void);

struct capability {
	const char *name;
	unsigned int number, stand_in; /* either will do */
	const char *loss;	       /* without it */
};

/* All that a capture can use. The last has no name. */
extern const struct capability support_capabilities[];
bool support_has(const struct capability *capability);

/* kernel.perf_event_paranoid, or 0 if it cannot be read. */
int support_perf_paranoia(void);
/* Whether that setting is Debian's, which keeps perf events from this process. */
bool support_perf_is_barred(void);
/* The mode, such as "none", or "" if the kernel does not show it. Free it. */
char *support_lockdown(void);

/* Logs why @what failed with @err, by the first requirement that is not met. Returns @err. */
int support_explain(int err, const char *what);
