/*
 * The model is hits = rate of the function * own time of the trial, fitted by alternating between
 * the two. Errors come from fitting again: without each part of the windows in turn (chance), with
 * another probe cost (timing), and with first halves only (windows cut bursts short).
 */
#include "budget/rate_fit.h"

#include <math.h>
#include <string.h>

#define REFINE_ROUNDS 15
#define FIT_ROUNDS 200
#define REFIT_ROUNDS 80
#define PARTS 10
#define STUDENT_95 2.26 /* for that many parts */

/* Where the probes add this share to the time, the clock counts as much as all the hits. */
#define TIMEABLE_LOAD 0.1
#define MAX_CLOCK_WEIGHT 1e3
#define MAX_TIMEABLE_LOAD 0.5
#define LAST_RESORT_WEIGHT 1e-3
#define LEAST_ANCHOR_WEIGHT 0.02
#define IDLE_CLOCK_RATE 1e-6
#define LEAST_OWN_SHARE 0.01
#define COST_DOUBT 0.3

#define LEAST_ERROR 0.05
#define MAX_ERROR 1.2
#define MAX_RATE 2.0	/* calls a nanosecond */
#define UNSEEN_HITS 3.0 /* the 95% bound on a count of zero */
#define BURST_ERROR 1.5 /* of a function that was hit in one window only */

struct variant {
	double cost_factor;
	uint32_t omitted_part; /* or PARTS */
	bool first_halves_only;
};

static const struct variant whole = { .cost_factor = 1, .omitted_part = PARTS };

struct fit {
	const struct fit_input *input;
	struct variant variant;
	double anchor_weight;
	double *hits, *exposure_ns;		    /* by member */
	double *trial_hits, *timed_ns, *timed_load; /* by trial */
};

static bool is_used(const struct fit *fit, const struct trial *trial)
{
	return trial->window % PARTS != fit->variant.omitted_part &&
	       !(trial->second_half && fit->variant.first_halves_only);
}

static void prepare(struct fit *fit)
{
	const struct fit_input *input = fit->input;

	for (size_t t = 0; t < input->trial_count; t++) {
		const struct trial *trial = &input->trials[t];
		double cost_ns = 0;

		if (!is_used(fit, trial))
			continue;
		for (uint32_t i = 0; i < trial->member_count; i++) {
			const struct member_hits *seen = &trial->members[i];

			fit->hits[seen->member] += seen->hits;
			fit->trial_hits[t] += seen->hits;
			cost_ns +=
				trial->cost_factor * seen->hits * input->hit_cost_ns[seen->member];
		}
		fit->timed_ns[t] = fmax(trial->running_ns - fit->variant.cost_factor * cost_ns,
					LEAST_OWN_SHARE * cost_ns);
		fit->timed_load[t] = cost_ns / fmax(fit->timed_ns[t], 1);
		for (uint32_t i = 0; i < trial->member_count; i++)
			fit->exposure_ns[trial->members[i].member] += fit->timed_ns[t];
	}
}

/* Rare calls often come in bursts, and a burst is worth no more than one call. */
static double weigh_anchors(const struct fit *fit)
{
	double hits = 0, squares = 0;

	for (size_t t = 0; t < fit->input->trial_count; t++) {
		if (fit->timed_load[t] > MAX_TIMEABLE_LOAD) {
			hits += fit->input->trials[t].anchor_hits;
			squares += pow(fit->input->trials[t].anchor_hits, 2);
		}
	}
	return hits > 0 ? fmax(hits / squares, LEAST_ANCHOR_WEIGHT) : LEAST_ANCHOR_WEIGHT;
}

/* The clock is one more member, with a known rate that is the lower the more the probes cost. */
static double clock_rate(double rate, double fitted_load, double timed_load)
{
	bool is_timeable = timed_load < MAX_TIMEABLE_LOAD;
	double load = fmax(fitted_load, timed_load), weight;

	if (rate <= 0)
		return IDLE_CLOCK_RATE;
	/* Rates that are too high must not silence the clock that would correct them. */
	if (is_timeable)
		load = timed_load > 0 ? fmin(fitted_load, 2 * timed_load) : fitted_load;
	weight = TIMEABLE_LOAD / load;
	return rate * fmin(weight * weight * weight, MAX_CLOCK_WEIGHT) *
	       (is_timeable ? 1 : LAST_RESORT_WEIGHT);
}

static void fit_round(struct fit *fit, double *rates)
{
	const struct fit_input *input = fit->input;
	double known_hits = 0, known_expected = 0, scale;

	memset(fit->exposure_ns, 0, input->member_count * sizeof(*fit->exposure_ns));
	for (size_t t = 0; t < input->trial_count; t++) {
		const struct trial *trial = &input->trials[t];
		double rate = 0, load = 0, clock, known, known_rate, own_ns;

		if (!is_used(fit, trial))
			continue;
		for (uint32_t i = 0; i < trial->member_count; i++) {
			uint32_t member = trial->members[i].member;

			rate += rates[member];
			load += rates[member] * input->hit_cost_ns[member];
		}
		clock = clock_rate(rate, load, fit->timed_load[t]);
		known = fit->anchor_weight * trial->anchor_hits + clock * fit->timed_ns[t];
		known_rate = fit->anchor_weight * trial->anchor_rate + clock;
		own_ns = (fit->trial_hits[t] + known) / (rate + known_rate);
		known_hits += known;
		known_expected += known_rate * own_ns;
		for (uint32_t i = 0; i < trial->member_count; i++)
			fit->exposure_ns[trial->members[i].member] += own_ns;
	}
	/* Alternating alone would take very many rounds to move all the rates together. */
	scale = known_expected > 0 ? known_hits / known_expected : 1;
	for (size_t m = 0; m < input->member_count; m++) {
		fit->exposure_ns[m] *= scale;
		if (fit->exposure_ns[m] > 0)
			rates[m] = fit->hits[m] / fit->exposure_ns[m];
	}
}

/* Rates that are zero start from the clock's word. @ret_exposure_ns may be NULL. */
static void run(const struct fit_input *input, struct variant variant, int rounds, double *rates,
		double *ret_exposure_ns)
{
	CLEANUP(freep)
	double *memory = xcalloc(2 * input->member_count + 3 * input->trial_count, sizeof(double));
	struct fit fit = { .input = input, .variant = variant, .hits = memory };

	fit.exposure_ns = fit.hits + input->member_count;
	fit.trial_hits = fit.exposure_ns + input->member_count;
	fit.timed_ns = fit.trial_hits + input->trial_count;
	fit.timed_load = fit.timed_ns + input->trial_count;
	prepare(&fit);
	fit.anchor_weight = weigh_anchors(&fit);
	for (size_t m = 0; m < input->member_count; m++) {
		if (rates[m] <= 0 && fit.exposure_ns[m] > 0)
			rates[m] = fit.hits[m] / fit.exposure_ns[m];
	}
	while (rounds--)
		fit_round(&fit, rates);
	if (ret_exposure_ns)
		memcpy(ret_exposure_ns, fit.exposure_ns, input->member_count * sizeof(double));
}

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

static void fit_values(const struct fit_input *input, int rounds, double *values,
		       struct rate *rates)
{
	CLEANUP(freep) double *exposure_ns = xcalloc(input->member_count, sizeof(*exposure_ns));

	run(input, whole, rounds, values, exposure_ns);
	for (size_t m = 0; m < input->member_count; m++)
		rates[m] = (struct rate){ .value = values[m], .exposure_ns = exposure_ns[m] };
	count_evidence(input, rates);
}

void rates_refine(const struct fit_input *input, struct rate *rates)
{
	CLEANUP(freep) double *values = xcalloc(input->member_count, sizeof(*values));

	for (size_t m = 0; m < input->member_count; m++)
		values[m] = rates[m].value;
	fit_values(input, REFINE_ROUNDS, values, rates);
}

/* The jackknife. */
static void find_chance_errors(const struct fit_input *input, const double *values,
			       struct rate *rates)
{
	CLEANUP(freep) double *other = xcalloc(input->member_count, sizeof(*other));

	for (uint32_t part = 0; part < PARTS; part++) {
		memcpy(other, values, input->member_count * sizeof(*other));
		run(input, (struct variant){ .cost_factor = 1, .omitted_part = part }, REFIT_ROUNDS,
		    other, NULL);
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

/* From the clock's word. The caller frees the result. */
static double *refit(const struct fit_input *input, struct variant variant, int rounds,
		     double *ret_exposure_ns)
{
	double *values = xcalloc(input->member_count, sizeof(*values));

	run(input, variant, rounds, values, ret_exposure_ns);
	return values;
}

void rates_fit(const struct fit_input *input, struct rate *rates)
{
	const struct variant lower_cost = { 1 - COST_DOUBT, PARTS, false };
	const struct variant higher_cost = { 1 + COST_DOUBT, PARTS, false };
	const struct variant first_halves = { 1, PARTS, true };
	CLEANUP(freep) double *values = xcalloc(input->member_count, sizeof(*values));
	CLEANUP(freep) double *most_exposure_ns = xcalloc(input->member_count, sizeof(double));
	CLEANUP(freep) double *lower = refit(input, lower_cost, FIT_ROUNDS, NULL);
	CLEANUP(freep) double *higher = refit(input, higher_cost, FIT_ROUNDS, NULL);
	CLEANUP(freep) double *first = refit(input, first_halves, FIT_ROUNDS, NULL);

	free(refit(input, lower_cost, 0, most_exposure_ns));
	fit_values(input, FIT_ROUNDS, values, rates);
	find_chance_errors(input, values, rates);
	for (size_t m = 0; m < input->member_count; m++)
		add_other_errors(&rates[m], (struct refits){ lower[m], higher[m], first[m],
							     most_exposure_ns[m] });
}
