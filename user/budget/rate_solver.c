/*
 * The model is hits = rate of the function * own time of the trial. Given the rates, each trial's
 * time follows. Few hits tie one band of rates to the next, so dividing hits by time over and over
 * would take thousands of rounds to settle; Newton's method takes a few.
 */
#include "budget/rate_solver.h"

#include "base/quantile.h"

#include <math.h>
#include <string.h>

#define GRADIENT_STEPS 30
#define NEGLIGIBLE_RESIDUAL 1e-9
#define DAMPING 1e-7
#define MAX_MOVE 0.7

/* Where the probes add this share to the time, the clock counts as much as all the hits. */
#define TIMEABLE_LOAD 0.15
#define MAX_CLOCK_WEIGHT 1e3
#define MAX_TIMEABLE_LOAD 0.6
#define MAX_EXPECTED_COST 2 /* times that of the costliest trial */
#define COOLEST_PERCENT 30
#define LEAST_TELLING_HITS 20
#define LEAST_ANCHOR_WEIGHT 0.02
#define IDLE_CLOCK_RATE 1e-6
#define LEAST_OWN_SHARE 0.01

struct trial_time {
	double own_ns;
	double rate; /* of all the evidence for it, weighted */
};

struct fit {
	const struct fit_input *input;
	struct variant variant;
	double anchor_weight;
	double most_cost_ns; /* of the hits of any trial */
	double stretch; /* of the coolest trials: their time by the clock, over that by their hits
			 */
	double *hits, *exposure_ns, *weights; /* by member */
	double *timed_ns, *timed_load;	      /* by trial */
	struct trial_time *times;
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

			cost_ns +=
				trial->cost_factor * seen->hits * input->hit_cost_ns[seen->member];
		}
		fit->most_cost_ns = fmax(fit->most_cost_ns, cost_ns);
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

/* Over a trial's members. */
struct sums {
	double hits, rate, load;
};

static struct sums sums_of(const struct fit *fit, const double *rates, const struct trial *trial)
{
	struct sums sums = { 0 };

	for (const struct member_hits *seen = trial->members;
	     seen < trial->members + trial->member_count; seen++) {
		sums.hits += seen->hits;
		sums.rate += rates[seen->member];
		sums.load += rates[seen->member] * fit->input->hit_cost_ns[seen->member];
	}
	return sums;
}

struct timing {
	double load, stretch;
};

static int coolest_first(const void *left, const void *right)
{
	return COMPARE(((const struct timing *)left)->load, ((const struct timing *)right)->load);
}

/*
 * Which trials can be timed must not depend on the scale that they are to fix, nor on each one's
 * own clock: a hot trial in which the thread was held up only looks cool.
 */
static double measure_stretch(const struct fit *fit, const double *rates)
{
	const struct fit_input *input = fit->input;
	ARRAY(struct timing) timings = { 0 };
	double_array stretches = { 0 };
	double stretch;

	for (size_t t = 0; t < input->trial_count; t++) {
		struct sums sums = sums_of(fit, rates, &input->trials[t]);

		if (is_used(fit, &input->trials[t]) && sums.hits >= LEAST_TELLING_HITS &&
		    sums.rate > 0)
			ARRAY_PUSH(timings,
				   (struct timing){ sums.load,
						    fit->timed_ns[t] * sums.rate / sums.hits });
	}
	ARRAY_SORT(timings, coolest_first);
	for (size_t i = 0; i < timings.count && 100 * i < COOLEST_PERCENT * timings.count; i++)
		ARRAY_PUSH(stretches, timings.items[i].stretch);
	stretch = stretches.count ? quantile(&stretches, 0.5) : 1;
	ARRAY_FREE(timings);
	ARRAY_FREE(stretches);
	return stretch;
}

/* The clock is one more member, with a known rate that is the lower the more the probes cost. */
static double clock_rate(const struct fit *fit, struct sums sums)
{
	double load = sums.load / fit->stretch, weight = TIMEABLE_LOAD / load;

	if (sums.rate <= 0)
		return IDLE_CLOCK_RATE;
	/* Where the probes take most of the time, it is only a last resort. */
	return sums.rate * fmin(weight * weight * weight, MAX_CLOCK_WEIGHT) /
	       (1 + load * load * load * load);
}

static struct trial_time time_of(const struct fit *fit, const double *rates, size_t t)
{
	const struct trial *trial = &fit->input->trials[t];
	double clock = clock_rate(fit, sums_of(fit, rates, trial));
	double weighted_rate = fit->anchor_weight * trial->anchor_rate + clock;
	double weighted_hits = fit->anchor_weight * trial->anchor_hits + clock * fit->timed_ns[t];

	for (const struct member_hits *seen = trial->members;
	     seen < trial->members + trial->member_count; seen++) {
		weighted_rate += fit->weights[seen->member] * rates[seen->member];
		weighted_hits += fit->weights[seen->member] * seen->hits;
	}
	return (struct trial_time){ weighted_hits / weighted_rate, weighted_rate };
}

/*
 * The time by which to judge how steady a trial's hits were. A window ends once they have cost
 * enough, so no more than that can be missing: the thread may just have been held up.
 */
static double time_for_scatter(const struct fit *fit, const double *rates, size_t t)
{
	double load = sums_of(fit, rates, &fit->input->trials[t]).load;

	if (fit->timed_load[t] >= MAX_TIMEABLE_LOAD)
		return time_of(fit, rates, t).own_ns;
	return fmin(fit->timed_ns[t], MAX_EXPECTED_COST * fit->most_cost_ns / load);
}

/* A function that comes in bursts says little about how long a trial was. */
static void weigh_members(struct fit *fit, const double *rates)
{
	const struct fit_input *input = fit->input;
	CLEANUP(freep) double *squares = xcalloc(2 * input->member_count, sizeof(*squares));
	double *most_missing = squares + input->member_count;

	for (size_t t = 0; t < input->trial_count; t++) {
		const struct trial *trial = &input->trials[t];
		double own_ns;

		if (!is_used(fit, trial))
			continue;
		own_ns = time_for_scatter(fit, rates, t);
		for (const struct member_hits *seen = trial->members;
		     seen < trial->members + trial->member_count; seen++) {
			double missing = rates[seen->member] * own_ns - seen->hits;

			squares[seen->member] += missing * missing;
			most_missing[seen->member] = fmax(most_missing[seen->member], missing);
		}
	}
	for (size_t m = 0; m < input->member_count; m++) {
		/* One stall of the machine does not make it bursty. */
		double scatter = squares[m] - most_missing[m] * most_missing[m];

		fit->weights[m] = scatter > fit->hits[m] ? (fit->hits[m] + 1) / (scatter + 1) : 1;
	}
}

static void find_times(struct fit *fit, const double *rates)
{
	const struct fit_input *input = fit->input;

	fit->stretch = measure_stretch(fit, rates);
	memset(fit->exposure_ns, 0, input->member_count * sizeof(*fit->exposure_ns));
	for (size_t t = 0; t < input->trial_count; t++) {
		const struct trial *trial = &input->trials[t];

		if (!is_used(fit, trial))
			continue;
		fit->times[t] = time_of(fit, rates, t);
		for (uint32_t i = 0; i < trial->member_count; i++)
			fit->exposure_ns[trial->members[i].member] += fit->times[t].own_ns;
	}
}

/* How the members' expected hits change if the logarithms of their rates move by @move. */
static void find_response(const struct fit *fit, const double *rates, const double *move,
			  double *ret)
{
	const struct fit_input *input = fit->input;

	for (size_t m = 0; m < input->member_count; m++)
		ret[m] = (1 + DAMPING) * fit->exposure_ns[m] * move[m];
	for (size_t t = 0; t < input->trial_count; t++) {
		const struct member_hits *first = input->trials[t].members,
					 *end = first + input->trials[t].member_count;
		double shrinking = 0;

		if (!is_used(fit, &input->trials[t]))
			continue;
		for (const struct member_hits *seen = first; seen < end; seen++)
			shrinking += fit->weights[seen->member] * rates[seen->member] *
				     move[seen->member];
		shrinking *= fit->times[t].own_ns / fit->times[t].rate;
		for (const struct member_hits *seen = first; seen < end; seen++)
			ret[seen->member] -= shrinking;
	}
	for (size_t m = 0; m < input->member_count; m++)
		ret[m] *= fit->weights[m] * rates[m];
}

static double dot(const double *a, const double *b, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += a[i] * b[i];
	return sum;
}

static void precondition(const struct fit *fit, const double *rates, const double *residual,
			 double *ret)
{
	for (size_t m = 0; m < fit->input->member_count; m++) {
		double expected = fit->weights[m] * rates[m] * fit->exposure_ns[m];

		ret[m] = expected > 0 ? residual[m] / expected : 0;
	}
}

/* Solved by conjugate gradients, which only needs the response to a move. */
static void take_newton_step(const struct fit *fit, double *rates)
{
	size_t count = fit->input->member_count;
	CLEANUP(freep) double *move = xcalloc(5 * count, sizeof(*move));
	double *residual = move + count, *scaled = residual + count, *direction = scaled + count;
	double *response = direction + count, size;

	for (size_t m = 0; m < count; m++)
		residual[m] = fit->weights[m] * (fit->hits[m] - rates[m] * fit->exposure_ns[m]);
	precondition(fit, rates, residual, direction);
	size = dot(residual, direction, count);
	for (int i = 0; i < GRADIENT_STEPS && size > NEGLIGIBLE_RESIDUAL; i++) {
		double length, last_size = size;

		find_response(fit, rates, direction, response);
		length = dot(direction, response, count);
		if (length <= 0)
			break;
		length = size / length;
		for (size_t m = 0; m < count; m++) {
			move[m] += length * direction[m];
			residual[m] -= length * response[m];
		}
		precondition(fit, rates, residual, scaled);
		size = dot(residual, scaled, count);
		for (size_t m = 0; m < count; m++)
			direction[m] = scaled[m] + size / last_size * direction[m];
	}
	for (size_t m = 0; m < count; m++)
		rates[m] *= exp(fmax(fmin(move[m], MAX_MOVE), -MAX_MOVE));
}

static void divide_by_exposure(struct fit *fit, double *rates)
{
	find_times(fit, rates);
	for (size_t m = 0; m < fit->input->member_count; m++) {
		if (fit->exposure_ns[m] > 0)
			rates[m] = fit->hits[m] / fit->exposure_ns[m];
	}
}

void rates_solve(const struct fit_input *input, struct variant variant, int rounds, double *rates,
		 struct rate *ret)
{
	CLEANUP(freep)
	double *memory = xcalloc(3 * input->member_count + 2 * input->trial_count, sizeof(double));
	CLEANUP(freep) struct trial_time *times = xcalloc(input->trial_count, sizeof(*times));
	struct fit fit = { .input = input, .variant = variant, .hits = memory, .times = times };

	fit.exposure_ns = fit.hits + input->member_count;
	fit.weights = fit.exposure_ns + input->member_count;
	fit.timed_ns = fit.weights + input->member_count;
	fit.timed_load = fit.timed_ns + input->trial_count;
	prepare(&fit);
	fit.anchor_weight = weigh_anchors(&fit);
	for (size_t m = 0; m < input->member_count; m++) {
		fit.weights[m] = 1;
		if (rates[m] <= 0 && fit.exposure_ns[m] > 0)
			rates[m] = fit.hits[m] / fit.exposure_ns[m];
	}
	for (int round = 0; round < rounds; round++) {
		divide_by_exposure(&fit, rates);
		weigh_members(&fit, rates);
		find_times(&fit, rates);
		take_newton_step(&fit, rates);
	}
	if (rounds)
		divide_by_exposure(&fit, rates);
	for (size_t m = 0; ret && m < input->member_count; m++)
		ret[m] = (struct rate){ .value = rates[m],
					.exposure_ns = fit.exposure_ns[m],
					.steadiness = fit.weights[m] };
}
