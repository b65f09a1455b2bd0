/* gate: whether anything grew by more than --fail-over allows. */
#pragma once

#include "diff/diff.h"

struct diff_gate {
	double limit; /* a fraction; negative for no gate */
	size_t offenders;
	const struct diff_row *worst; /* NULL if the gate is passed */
	enum diff_column column;
	double growth; /* a fraction of its old figure, or for a new function of the old total */
};

struct diff_gate diff_gate_check(const struct diff *diff, double limit);
