/*
 * Errors come from fitting again: without each part of the windows in turn (chance), with other
 * probe costs (timing), and with first halves only (windows cut bursts short).
 */
#include "base/quantile.h"
#include "budget/rate_solver.h"

#include <math.h>
#include <string.h>

#define REFINE_ROUNDS 3
#define FIT_ROUNDS 16
#define REFIT_ROUNDS 4
#define STUDENT_95 2.26 /* for as many parts as there are */
#define COST_DOUBT 0.3

/* A program may run at another pace in windows than between them, which no refit can show. */
#define LEAST_ERROR 0.2
#define MAX_ERROR 1.2
#define MAX_RATE 2.0	/* calls a nanosecond */
#define UNSEEN_HITS 3.0 /* the 95% bound on a count of zero */
#define BURST_ERROR 1.5 /* of a function that was hit in one window only */

/* In these windows the probes take most of the time, but the program still runs between hits. */
#define LEAST_TELLING_LOAD 1.0
#define MAX_TELLING_LOAD 15.0
#define LEAST_TELLING_TRIALS 8
#define MAX_TYING_LOAD 1.0
#define MAX_COST_FACTOR 2.0

static void count_evidence(const struct fit_input *input, struct rate *rates)
{
	CLEANUP(freep) uint32_t *last_hit = xcalloc(input->member_count, sizeof(*last_hit));
	CLEANUP(freep) uint32_t *last_armed = xcalloc(input->member_count, sizeof(*last_armed));

	for (size_t t = 0; t < input->trial_count; t++) {
		const struct trial *trial = &input->trials[t];

		for (uint32_t i = 0; i < trial->member_count; i++) {
			uint32_t m = trial->members[i].member, hits = trial->members[i].hits;

			rates[m].hits += hits;
			rates[m].windows += last_armed[m] != trial->window + 1;
			last_armed[m] = trial->window + 1;
			if (hits) {
				rates[m].windows_hit += last_hit[m] != trial->window + 1;
				last_hit[m] = trial->window + 1;
			}
		}
	}
}

/*
 * A hit also leaves caches and predictors cold, which calibration cannot see. Where the probes take
 * most of a window, the rates give its own time well enough for the rest to show the full cost.
 */
static double measure_cost_factor(const struct fit_input *input, const double *values)
{
	double_array factors = { 0 };
	double factor = 1;

	for (const struct trial *trial = input->trials; trial < input->trials + input->trial_count;
	     trial++) {
		double hits = 0, cost_ns = 0, rate = 0, load = 0;

		for (const struct member_hits *seen = trial->members;
		     seen < trial->members + trial->member_count; seen++) {
			double hit_ns = trial->cost_factor * input->hit_cost_ns[seen->member];

			hits += seen->hits;
			cost_ns += seen->hits * hit_ns;
			rate += values[seen->member];
			load += values[seen->member] * hit_ns;
		}
		if (hits > 0 && load >= LEAST_TELLING_LOAD && load <= MAX_TELLING_LOAD)
			ARRAY_PUSH(factors, (trial->running_ns - hits / rate) / cost_ns);
	}
	if (factors.count >= LEAST_TELLING_TRIALS)
		factor = fmin(fmax(quantile(&factors, 0.5), 1), MAX_COST_FACTOR);
	ARRAY_FREE(factors);
	return factor;
}

static struct variant whole_with(double cost_factor)
{
	return (struct variant){ .cost_factor = cost_factor, .omitted_part = PARTS };
}

static void fit_values(const struct fit_input *input, double cost_factor, int rounds,
		       double *values, struct rate *rates)
{
	rates_solve(input, whole_with(cost_factor), rounds, values, rates);
	count_evidence(input, rates);
}

void rates_refine(const struct fit_input *input, struct rate *rates)
{
	CLEANUP(freep) double *values = xcalloc(input->member_count, sizeof(*values));

	for (size_t m = 0; m < input->member_count; m++)
		values[m] = rates[m].value;
	fit_values(input, 1, REFINE_ROUNDS, values, rates);
}

/* The jackknife. */
static void find_chance_errors(const struct fit_input *input, double cost_factor,
			       const double *values, struct rate *rates)
{
	CLEANUP(freep) double *other = xcalloc(input->member_count, sizeof(*other));

	for (uint32_t part = 0; part < PARTS; part++) {
		memcpy(other, values, input->member_count * sizeof(*other));
		rates_solve(input,
			    (struct variant){ .cost_factor = cost_factor, .omitted_part = part },
			    REFIT_ROUNDS, other, NULL);
		for (size_t m = 0; m < input->member_count; m++)
			rates[m].error += pow(other[m] - values[m], 2);
	}
	for (size_t m = 0; m < input->member_count; m++)
		rates[m].error = STUDENT_95 * sqrt(rates[m].error * (PARTS - 1) / PARTS);
}

/* How many times larger one is than the other, less one. */
static double disagreement(double a, double b)
{
	return a > 0 && b > 0 ? fmax(a / b, b / a) - 1 : 0;
}

/* The other fits of one member. */
struct refits {
	double with_lower_cost, with_higher_cost, from_first_halves;
	double most_exposure_ns; /* by the clock */
};

static void add_other_errors(struct rate *rate, struct refits refits)
{
	double timing = fmax(disagreement(rate->value, refits.with_lower_cost),
			     disagreement(rate->value, refits.with_higher_cost));
	double bursts = disagreement(rate->value, refits.from_first_halves), scarcity;

	if (!rate->hits) {
		rate->error = rate->exposure_ns > 0 ? UNSEEN_HITS / rate->exposure_ns : 0;
		return;
	}
	scarcity = hypot(BURST_ERROR / rate->windows_hit, 2 / sqrt((double)rate->hits));
	rate->error = fmax(rate->error, rate->value * fmax(bursts, scarcity));
	rate->error = hypot(rate->error, rate->value * hypot(timing, LEAST_ERROR));
	/* Such an error is one of ratio, and an interval around the value would not hold the truth.
	 */
	rate->unbounded = hypot(timing, bursts) > MAX_ERROR || rate->value > MAX_RATE;
	/* More own time than the clock allows means that it was tied to something driven by time.
	 */
	rate->unbounded |= rate->exposure_ns > 2 * refits.most_exposure_ns;
}

static bool is_tied(const struct fit_input *input, const struct trial *trial, const double *values,
		    const bool *tied)
{
	double load = 0;

	for (const struct member_hits *seen = trial->members;
	     seen < trial->members + trial->member_count; seen++) {
		if (seen->hits && tied[seen->member])
			return true;
		load += values[seen->member] * input->hit_cost_ns[seen->member];
	}
	return trial->anchor_hits > 0 || load < MAX_TYING_LOAD;
}

/* A rate needs a chain of shared windows to one that could be timed, or that had an anchor's call.
 */
static void find_untied(const struct fit_input *input, const double *values, struct rate *rates)
{
	CLEANUP(freep) bool *tied = xcalloc(input->member_count, sizeof(*tied));

	for (bool grew = true; grew;) {
		grew = false;
		for (const struct trial *trial = input->trials;
		     trial < input->trials + input->trial_count; trial++) {
			uint32_t count =
				is_tied(input, trial, values, tied) ? trial->member_count : 0;

			for (const struct member_hits *seen = trial->members;
			     seen < trial->members + count; seen++) {
				grew |= seen->hits && !tied[seen->member];
				tied[seen->member] |= seen->hits > 0;
			}
		}
	}
	for (size_t m = 0; m < input->member_count; m++)
		rates[m].unbounded |= rates[m].hits && !tied[m];
}

/* From the clock's word. The caller frees the result. */
static double *refit(const struct fit_input *input, struct variant variant, int rounds,
		     struct rate *ret)
{
	double *values = xcalloc(input->member_count, sizeof(*values));

	rates_solve(input, variant, rounds, values, ret);
	return values;
}

void rates_fit(const struct fit_input *input, struct rate *rates)
{
	CLEANUP(freep) double *values = refit(input, whole_with(1), FIT_ROUNDS, NULL);
	const double cost_factor = measure_cost_factor(input, values);
	const struct variant lower_cost = whole_with(cost_factor * (1 - COST_DOUBT));
	const struct variant higher_cost = whole_with(cost_factor * (1 + COST_DOUBT));
	const struct variant first_halves = { cost_factor, PARTS, true };
	CLEANUP(freep) struct rate *by_clock = xcalloc(input->member_count, sizeof(*by_clock));
	CLEANUP(freep) double *lower = refit(input, lower_cost, FIT_ROUNDS, NULL);
	CLEANUP(freep) double *higher = refit(input, higher_cost, FIT_ROUNDS, NULL);
	CLEANUP(freep) double *first = refit(input, first_halves, FIT_ROUNDS, NULL);

	free(refit(input, lower_cost, 0, by_clock));
	fit_values(input, cost_factor, FIT_ROUNDS, values, rates);
	find_chance_errors(input, cost_factor, values, rates);
	for (size_t m = 0; m < input->member_count; m++)
		add_other_errors(&rates[m], (struct refits){ lower[m], higher[m], first[m],
							     by_clock[m].exposure_ns });
	find_untied(input, values, rates);
}
