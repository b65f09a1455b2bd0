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

/* Logs why @what failed with @err, by the first requirement that is not met. Returns @err. */
int support_explain(int err, const char *what);
