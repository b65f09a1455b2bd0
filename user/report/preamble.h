/* preamble: the comments that tell the reader of an fprof analysis how it was captured. */
#pragma once

#include "report/table.h"

void preamble_write(const struct table *table, FILE *stream);
