#include "base/quantile.h"

static int compare_doubles(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

double quantile(double_array *values, double share)
{
	ARRAY_SORT(*values, compare_doubles);
	return values->items[MIN((size_t)(share * (double)values->count), values->count - 1)];
}
