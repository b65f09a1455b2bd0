#include "budget/regimes.h"

#include "base/idmap.h"

#include <math.h>

/* Shares that differ by this much are the same work, however many samples show it. */
#define TOLERANCE 0.04
/* In standard errors. The largest of hundreds of differences is compared with it. */
#define NEW_REGIME_DISTANCE 4.5
#define LEAST_FOUNDING_SAMPLES 16
#define MAX_SAMPLES (1U << 30)

void signature_add_sample(struct signature *signature, const uint32_t *functions, size_t count)
{
	uint64_t seen[SIGNATURE_SIZE / 64] = { 0 };

	for (size_t i = 0; i < count; i++) {
		uint32_t bucket = (functions[i] * 0x9e3779b1U >> 16) % SIGNATURE_SIZE;
		uint64_t bit = 1ULL << bucket % 64;

		signature->present[bucket] += !(seen[bucket / 64] & bit);
		seen[bucket / 64] |= bit;
	}
	signature->samples++;
}

static double distance(const struct signature *a, const struct signature *b)
{
	double noise = 1.0 / a->samples + 1.0 / b->samples, largest = 0;

	for (size_t i = 0; i < SIGNATURE_SIZE; i++) {
		double in_a, in_b, mean;

		if (!(a->present[i] | b->present[i]))
			continue;
		in_a = (double)a->present[i] / a->samples;
		in_b = (double)b->present[i] / b->samples;
		mean = (in_a + in_b) / 2;
		largest =
			fmax(largest, (in_a - in_b) * (in_a - in_b) /
					      (mean * (1 - mean) * noise + TOLERANCE * TOLERANCE));
	}
	return sqrt(largest);
}

uint32_t regimes_classify(struct regimes *regimes, const struct signature *signature)
{
	bool may_found =
		regimes->known.count < MAX_REGIMES && signature->samples >= LEAST_FOUNDING_SAMPLES;
	double least = may_found ? NEW_REGIME_DISTANCE : INFINITY;
	struct signature *nearest = NULL;

	ARRAY_FOREACH(known, regimes->known) {
		double away = known->program == signature->program ? distance(known, signature)
								   : INFINITY;

		if (away < least) {
			least = away;
			nearest = known;
		}
	}
	if (!nearest && regimes->known.count == MAX_REGIMES)
		return NO_ID;
	if (!nearest) {
		nearest = ARRAY_PUSH(regimes->known, *signature);
	} else if (nearest->samples < MAX_SAMPLES) {
		nearest->samples += signature->samples;
		for (size_t i = 0; i < SIGNATURE_SIZE; i++)
			nearest->present[i] += signature->present[i];
	}
	return nearest - regimes->known.items;
}

void regimes_done(struct regimes *regimes)
{
	ARRAY_FREE(regimes->known);
}
