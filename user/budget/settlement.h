/* settlement: evidence to counts. Each regime's rates, times the time that each thread spent in it.
 */
#pragma once

#include "budget/evidence.h"

/* The calls of one edge in one thread, while its function was at the estimated level. */
struct estimate {
	uint32_t tid, program, function;
	uint32_t caller; /* NO_ID if none was seen */
	double calls;
	double count_error; /* its share of the error of the function's count */
	double edge_error;  /* the further error of the split among callers */
	bool unbounded;	    /* the function's count may be wrong many times over */
};

struct estimate_sink {
	void (*take)(void *context, const struct estimate *estimate);
	void *context;
};

/* All zeros is one that could not be fitted. */
struct fitted_regime {
	struct rate *rates; /* by member */
	size_t member_count, trial_count;
	ARRAY(struct caller_hits) callers; /* by member, then by caller; one for each pair */
	double own_ns;
};

void fitted_regime_done(struct fitted_regime *regime);

/*
 * All slices must be closed. @regimes, of which there are MAX_REGIMES, are those of the last time.
 * One is kept if there is much less evidence for it now.
 */
void evidence_settle(const struct evidence *evidence, struct fitted_regime *regimes,
		     struct estimate_sink sink);
