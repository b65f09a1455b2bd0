/* rate: how often one function is called when nothing probes it, in one kind of work. */
#pragma once

#include "base/idmap.h"
#include "budget/counts/draw.h"

#include <math.h>

#define MAX_USUAL_SPREAD 0.06

/* Why nothing bounds a rate from above. */
enum openness {
	OPEN_UNTRIED,	  /* no window has been fit to measure it */
	OPEN_UNSEEN,	  /* no window saw a call, and it may have them in bursts */
	OPEN_TOO_HOT,	  /* many windows saw it, and none was fit to measure it */
	OPEN_BURSTS,	  /* windows ended in runs of its calls that nothing timed */
	OPEN_OUT_OF_STEP, /* its probe slowed nothing else, so it spins or polls */
	OPEN_CONTENDED,	  /* its probe made threads queue for a lock, which misled the clock */
	BOUNDED,
};

/* Rates are calls for each nanosecond of a thread's own time. All zeros is an unknown one. */
struct rate {
	enum openness openness;
	double value; /* if it is open, the same as the next */
	double least; /* a lower bound that needs only the clock */
	double guess; /* the best there is, however poor, to plan windows by */
	/* The 95% interval reaches this far either way in the logarithm. */
	double error, scale_error;
	double spread;	     /* the squared relative scatter from one window to the next */
	double irregularity; /* the variance of its hits, over their number: 1 for calls by chance
			      */
	double exposure_ns;  /* the own time in which it was measured */
	double hits;
	uint32_t windows;
	bool has_bursts; /* that take much of a window */
};

/* From all the trials that a function was in. It keeps the guess and the irregularity of @known.
 * Its ratios are taken to scatter by @usual_spread, which weighs as much as one window does. */
struct rate rate_measure(const struct draw *draws, size_t count, const struct rate *known,
			 double usual_spread);

/* What the hits of @trial were likely to add to the own time. @rates are by member. */
double trial_load(const struct trial *trial, const struct rate *rates);

/* Of a weighted mean. @squares is the sum of its squared shares, and @residuals that of its
 * weighted relative scatter. The @prior variance counts as one more window. */
static inline double mean_variance(double squares, double residuals, double prior)
{
	return residuals / fmax(1 - squares, 0.5) + prior * squares * squares;
}

static inline double mean_error(double windows, double variance)
{
	return (2 + 1.5 / windows) * sqrt(variance);
}

static inline bool rate_is_measured(const struct rate *rate)
{
	return rate->openness == BOUNDED && rate->value > 0;
}

static inline bool rate_is_yardstick(const struct rate *rate)
{
	return rate_is_measured(rate) && !rate->has_bursts;
}

/*
 * The squared error that comes of taking the scale from a function. The windows that time it see
 * all its calls, but the short ones that tie it to the rest may miss those that come in clumps.
 */
static inline double rate_doubt_as_scale(const struct rate *rate)
{
	return 0.04 * rate->irregularity;
}

/* The 95% bound on a rate of which windows saw nothing. */
static inline double rate_unseen(const struct rate *rate)
{
	return 3 / rate->exposure_ns;
}
