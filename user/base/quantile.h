#pragma once

#include "base/alloc.h"

typedef ARRAY(double) double_array;

/* The value that @share of the others lie below. Sorts @values, which must not be empty. */
double quantile(double_array *values, double share);
