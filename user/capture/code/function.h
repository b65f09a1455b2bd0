/* function: one function of a module, as the capture sees it. */
#pragma once

#include "base/alloc.h"
#include "levels.h"

struct function_plan;
struct module;
struct sightings;

/* The CPU time of all targets, and how much of it is the calibrated cost of probe hits. */
struct cpu_time {
	double all_ns, hits_ns;
};

/* Gives @sum + @factor * @term. */
static inline struct cpu_time cpu_time_add(struct cpu_time sum, int factor, struct cpu_time term)
{
	return (struct cpu_time){ sum.all_ns + factor * term.all_ns,
				  sum.hits_ns + factor * term.hits_ns };
}

struct function {
	struct module *module;
	const struct function_plan *plan; /* NULL unless it may have probes */
	const char *reason;		  /* why it has none although it was selected, or NULL */
	const struct module *provider;	  /* of a leaf, if it was mapped in time */
	const char *called_as;		  /* if it is hidden, the name that it was imported by */
	struct function *called_back_by; /* through hidden code, in the last stack that showed it */
	struct function *proxy;		 /* whose calls stand for its own, or NULL */
	struct function *next_tied;	 /* a list that starts at the proxy */
	struct sightings *seen;		 /* the recorder's, or NULL */
	/* For how long it has had no level while recording, less the time at which that began. */
	double gap_ns;
	struct cpu_time gap_cpu;
	uint64_t replaced_slot; /* where a call of it last began over one that had not returned */
	uint32_t index;		/* in the module's binary, or its first line in a source */
	uint32_t catalog_id;	/* NO_ID until it is first needed: see function_id() */
	uint32_t anchor_ms;	/* into the recording, from when its hits are steady */
	uint8_t level;		/* enum level */
	uint8_t lowest_level;	/* that it has had while recording */
	uint8_t generation;	/* of its latest batch */
	bool selected;
	bool is_wanted;	    /* by the selection; an import must also lead into the C runtime */
	bool is_early;	    /* it is about to be armed, and none of its calls has been missed */
	bool is_sighted;    /* in a stack */
	bool was_estimated; /* at some time */
	bool collector;
	bool is_runtime_import; /* it stands for its module's calls of one function in the C runtime
				 */
	bool cut_short;		/* some of its time went to a caller: see FUNCTION_CUT_SHORT */
	bool lacks_parked_time; /* a frame of it was set aside, for a time that is not known */
	bool shares_stack;	/* its frames could not be told from others in the same memory */
	bool pinned;		/* it keeps its level whatever it costs */
	bool is_named;		/* by --func */
	bool interprets; /* it is an interpreter's loop, whose calls are those of the code it runs
			  */
	/* From its plan. */
	bool entry_repeats, never_called, is_brief, jumps_unseen, jumps_unprobed;
};

static inline bool is_traced(const struct function *function)
{
	return function->level == LEVEL_TRACED;
}
