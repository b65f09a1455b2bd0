/* function: one function of one process, as the capture sees it. */
#pragma once

#include "base/macros.h"

struct module;

struct function {
	struct module *module;
	uint32_t index;	     /* in the module's binary */
	uint32_t catalog_id; /* NO_ID until it is first needed: see function_id() */
	const char *reason;  /* why it has no probes although it was selected, or NULL */
	bool selected;
	bool collector;
	bool traced; /* its probes are armed */
	/* From its plan, once it is traced. */
	bool entry_repeats, never_called, jumps_unseen;
};
