/* timeline: what `fprofbpf analyse` does for the format that needs a trace's events. */
#pragma once

#include "base/outfile.h"
#include "cli/options.h"
#include "profile/pick.h"

/* Writes and commits @dest. Logs a failure. */
int analyse_timeline(const struct options *options, const struct pick *pick, struct outfile *dest);
