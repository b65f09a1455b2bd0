/*
 * regimes: the kinds of work that threads do, told apart by their samples. Within one, calls come
 * at steady rates, so what is measured on one thread at one time holds for all of it.
 */
#pragma once

#include "base/alloc.h"

#define SIGNATURE_SIZE 1024
#define MAX_REGIMES 16

/* For each function, hashed, how many samples had it on their stack. All zeros is empty. */
struct signature {
	uint32_t program; /* any number that stands for one; different ones share no regime */
	uint32_t samples;
	uint32_t present[SIGNATURE_SIZE];
};

struct regimes {
	ARRAY(struct signature) known;
};

void signature_add_sample(struct signature *signature, const uint32_t *functions, size_t count);

/* The regime that @signature, which is not empty, belongs to. It may be a new one, or NO_ID if
 * there is no room for that. */
uint32_t regimes_classify(struct regimes *regimes, const struct signature *signature);
void regimes_done(struct regimes *regimes);
