/*
 * Each trial gives one ratio: the function's hits over the own time that its yardstick shows. The
 * rate is their mean, and its error comes from their scatter.
 *
 * That holds only if every trial could be tied to a time, the probe slowed the yardstick as much as
 * the function, and it made no lock contended where the clock gave the time. Otherwise the rate is
 * open, and only the clock's lower bound is left.
 *
 * H is tapered hits, and C the calibrated cost of all the window's hits. The own time T comes from
 * a yardstick g of known rate, or else from the clock (draw.c):
 *
 *   T = H_g / r_g   or   T = running time - USUAL_COST C
 *   y = H / T       r = sum(w y) / sum(w)       w = cores (T / L)^(1 - evenness) / (v + N e^2)
 *
 * L and v are the own time and the variance that the trial was likely to have. The yardstick's
 * error e does not average out, so it counts once for each of the function's N trials. The evenness
 * is the correlation between the halves of the windows, reduced as far as the yardstick's own rate
 * varies.
 *
 * An error is half the width of the 95% interval of the logarithm, so an interval reaches further
 * up than down. With s for a window's share of the weight, and n for the windows that saw the
 * function, it is about:
 *
 *   chance  = (2 + 1.5 / n) sqrt(sum(s^2 (y / r - 1)^2) + v / n^2)
 *   error^2 = chance^2 + e^2 + (ln(r at evenness 1 / r at evenness 0) / 2)^2
 *   e       = -ln(1 - COST_DOUBT C / T), for the clock
 *
 * The bound of an open rate is the low end of the mean of hits / (running time - LEAST_COST C). It
 * is often a small part of the truth.
 */
#include "budget/counts/rate.h"

#include "budget/counts/bursts.h"

#include <math.h>

#define UNSTEADY_SPREAD 0.25
#define LEAST_TAPERED_HITS 2
#define LEAST_TICKS 0.25
#define LEAST_TICKS_IN_ALL 2

#define ENOUGH_TRIES 4
#define MAX_ERROR 1.4 /* beyond it, so little was seen that the error itself is a guess */
/* A probe that took this share of the time has to have slowed the yardstick. */
#define LEAST_TELLING_COST 0.1
#define LEAST_FELT_COST 0.4
#define LOCK_WAIT_NS 5000    /* the running time that it takes to sleep and to be woken */
#define USUAL_WAITS_FACTOR 2 /* a program's own waits may be this much denser in windows */

/* A draw that has a yardstick. */
struct ratio {
	double value;
	double own_ns;
	double stretch; /* that time, over the planned one */
	double weight;
	double prior;	      /* the relative variance that it was likely to have */
	double error, spread; /* the yardstick's */
	uint32_t window;
};

typedef ARRAY(struct ratio) ratio_array;

static struct ratio ratio_of(const struct draw *draw, const struct rate *known, double usual_spread,
			     size_t draws)
{
	const struct yardstick *yardstick = &draw->yardstick;
	const struct trial *trial = draw->trial;
	double expected = fmax(known->guess * draw->planned_ns, 1e-9), hits = draw->tally->hits;
	struct ratio ratio = { .error = yardstick->error,
			       .spread = yardstick->spread,
			       .window = trial->window };

	if (draw_goes_by_clock(draw)) {
		ratio.own_ns = trial_time_by_clock_ns(trial);
	} else {
		if (expected >= LEAST_TAPERED_HITS && !known->has_bursts)
			hits = draw->tally->tapered;
		/* Without a call of either, it says nothing. */
		ratio.own_ns = (known->has_bursts ? fmax(yardstick->tally->hits, LEAST_TICKS)
						  : fmax(yardstick->tally->tapered, hits > 0)) /
			       yardstick->rate;
	}
	ratio.value = hits > 0 ? hits / ratio.own_ns : 0;
	ratio.stretch = ratio.own_ns / draw->planned_ns;
	ratio.prior = usual_spread + fmax(known->irregularity, 1 - expected) / expected;
	/* A yardstick's error is the same in every window, so no number of them helps. */
	ratio.weight = trial->cores / (ratio.prior + yardstick->noise +
				       (double)draws * yardstick->error * yardstick->error);
	return ratio;
}

/* With an @evenness of 1 each window weighs the same, and with 0 by the own time that it covered.
 */
static double weight_of(const struct ratio *ratio, double evenness)
{
	return ratio->stretch > 0 ? ratio->weight * pow(ratio->stretch, 1 - evenness) : 0;
}

/* Weighted means over the ratios. */
struct summary {
	double mean, spread;
	double yardstick_error, yardstick_spread;
	double windows, windows_hit; /* as many of equal weight would tell as much */
	double variance;	     /* relative, of the mean */
};

static struct summary summarise(const ratio_array *ratios, double evenness)
{
	double total = 0, weights = 0, values = 0, residuals = 0, prior = 0;
	double in_weight = 0, in_value = 0;
	struct summary sum = { 0 };

	ARRAY_FOREACH(ratio, *ratios) {
		double weight = weight_of(ratio, evenness);

		total += weight;
		sum.mean += weight * ratio->value;
	}
	if (sum.mean <= 0)
		return sum;
	sum.mean /= total;
	ARRAY_FOREACH(ratio, *ratios) {
		double share = weight_of(ratio, evenness) / total, value = ratio->value / sum.mean;

		sum.spread += share * (value - 1) * (value - 1);
		sum.yardstick_error += share * ratio->error;
		sum.yardstick_spread += share * ratio->spread;
		prior += share * ratio->prior;
		in_weight += share;
		in_value += share * value;
		/* The threads of one window share its luck. */
		if (ratio != &ARRAY_LAST(*ratios) && ratio[1].window == ratio->window)
			continue;
		weights += in_weight * in_weight;
		values += in_value * in_value;
		residuals += (in_value - in_weight) * (in_value - in_weight);
		in_weight = in_value = 0;
	}
	sum.windows = 1 / weights;
	sum.windows_hit = 1 / values;
	sum.variance = mean_variance(weights, residuals, prior);
	return sum;
}

/* The hits beyond those that @rate would give. The clock does not tell the parts apart. */
static double excess_in(const struct draw *draw, size_t part, double rate)
{
	if (draw_goes_by_clock(draw))
		return (draw->tally->hits - rate * trial_time_by_clock_ns(draw->trial)) /
		       WINDOW_PARTS;
	return draw->tally->parts[part] -
	       rate * draw->yardstick.tally->parts[part] / draw->yardstick.rate;
}

/* How far the two halves of a window differ from @rate in the same way, from 0 to 1. */
static double persistence(const struct draw *draws, size_t count, double rate)
{
	double products = 0, squares = 0;

	for (const struct draw *draw = draws; draw < draws + count; draw++) {
		double excess[2] = { 0 };

		for (size_t part = 0; draw->has_yardstick && part < WINDOW_PARTS; part++)
			excess[2 * part / WINDOW_PARTS] +=
				excess_in(draw, part, rate) / draw->planned_ns;
		products += 2 * excess[0] * excess[1];
		squares += excess[0] * excess[0] + excess[1] * excess[1];
	}
	return products > 0 ? products / squares : 0;
}

/*
 * Where the ratios differ, it matters why. In phases that outlast a window, and in which the
 * yardstick keeps its pace, each window is one draw of the thread's time. But if it is the
 * yardstick that varies, or if windows hold bursts, the ratio of the sums is right.
 */
static void take_mean(const struct draw *draws, size_t count, const ratio_array *ratios,
		      struct rate *rate)
{
	struct plain_sums sums = draws_sum(draws, count);
	struct summary pooled = summarise(ratios, 0), even = summarise(ratios, 1), sum;
	double chance;

	if (pooled.mean <= 0 || sums.ticks < LEAST_TICKS_IN_ALL)
		return;
	sum = rate->has_bursts
		      ? pooled
		      : summarise(ratios,
				  persistence(draws, count, pooled.mean) *
					  fmax(1 - even.yardstick_spread / UNSTEADY_SPREAD, 0));
	chance = mean_error(fmin(sum.windows, sum.windows_hit),
			    sum.variance + 1 / (sums.hits * sums.hits) +
				    1 / (sums.ticks * sums.ticks));
	rate->openness = BOUNDED;
	rate->value = sum.mean;
	rate->spread = sum.spread + sum.yardstick_spread;
	rate->error = hypot(hypot(chance, sum.yardstick_error), log(even.mean / pooled.mean) / 2);
}

static bool is_out_of_step(const struct draw *draws, size_t count)
{
	double shown_ns = 0, running_ns = 0, cost_ns = 0, trials = 0;

	for (const struct draw *draw = draws; draw < draws + count; draw++) {
		if (!draw->has_yardstick || !draw->yardstick.tally)
			continue;
		shown_ns += draw->yardstick.tally->hits / draw->yardstick.rate;
		running_ns += draw->trial->running_ns;
		cost_ns += draw->tally->hits * draw->tally->hit_ns;
		trials++;
	}
	return cost_ns > LEAST_TELLING_COST * running_ns &&
	       shown_ns > (running_ns - LEAST_FELT_COST * cost_ns) *
				  (1 + 2 * sqrt(PACE_SPREAD / trials));
}

/*
 * A probe under a lock makes it contended. The clock then takes the work of sleeping and waking for
 * the program's own time, and gives a rate that is several times too low.
 */
static bool is_contended(const struct draw *draws, size_t count)
{
	double added_waits = 0;

	for (const struct draw *draw = draws; draw < draws + count; draw++) {
		if (draw->has_yardstick && draw_goes_by_clock(draw))
			added_waits += draw->trial->lock_waits -
				       USUAL_WAITS_FACTOR * draw->trial->usual_lock_waits;
	}
	return added_waits * LOCK_WAIT_NS > LEAST_TELLING_COST * draws_sum(draws, count).time_ns;
}

/*
 * A window that is cut short can only lose calls, so its hits over a longer time than it covered
 * are too low a rate. That time has to be as long as any wait for a burst was.
 */
static double lower_bound(const struct draw *draws, size_t count, double least_ns)
{
	ratio_array ratios = { 0 };
	struct summary sum;

	for (const struct draw *draw = draws; draw < draws + count; draw++)
		ARRAY_PUSH(ratios,
			   (struct ratio){ .value = draw->tally->hits /
						    fmax(trial_most_ns(draw->trial), least_ns),
					   .stretch = 1,
					   .prior = MAX_USUAL_SPREAD,
					   .weight = draw->trial->cores,
					   .window = draw->trial->window });
	sum = summarise(&ratios, 1);
	ARRAY_FREE(ratios);
	return sum.mean > 0 ? sum.mean * exp(-(2 + 3 / sum.windows_hit) * sqrt(sum.variance)) : 0;
}

double trial_load(const struct trial *trial, const struct rate *rates)
{
	double load = 0;

	for (uint32_t i = 0; i < trial->tally_count; i++)
		load += rates[trial->tallies[i].member].guess * trial->tallies[i].hit_ns;
	return load;
}

struct rate rate_measure(const struct draw *draws, size_t count, const struct rate *known,
			 double usual_spread)
{
	ratio_array ratios = { 0 };
	struct bursts bursts = bursts_find(draws, count);
	struct rate rate = { .guess = known->guess,
			     .irregularity = known->irregularity,
			     .has_bursts = bursts.is_any };

	for (const struct draw *draw = draws; draw < draws + count; draw++) {
		rate.hits += draw->tally->hits;
		rate.windows += draw == draws || draw[-1].trial->window != draw->trial->window;
		if (!draw->has_yardstick)
			continue;
		rate.exposure_ns +=
			ARRAY_PUSH(ratios, ratio_of(draw, &rate, usual_spread, count))->own_ns;
	}
	take_mean(draws, count, &ratios, &rate);
	ARRAY_FREE(ratios);
	if (rate.hits == 0 && rate.exposure_ns > 0)
		rate.openness = BOUNDED;
	else if (rate.openness == BOUNDED && is_out_of_step(draws, count))
		rate.openness = OPEN_OUT_OF_STEP;
	else if (rate.openness == BOUNDED && is_contended(draws, count))
		rate.openness = OPEN_CONTENDED;
	else if (rate.exposure_ns > 0 && (bursts.is_cut || rate.error > MAX_ERROR))
		rate.openness = rate.windows >= ENOUGH_TRIES && (bursts.is_cut || rate.has_bursts)
					? OPEN_BURSTS
					: OPEN_UNTRIED;
	else if (rate.exposure_ns == 0 && rate.hits > 0 && rate.windows >= ENOUGH_TRIES)
		rate.openness = OPEN_TOO_HOT;
	rate.least = lower_bound(draws, count, fmax(bursts.most_ns, 1));
	if (rate.openness != BOUNDED)
		rate.value = rate.least;
	return rate;
}
