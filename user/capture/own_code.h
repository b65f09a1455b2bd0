/* own_code: the collector's program as a file to probe, for trials and measurements. */
#pragma once

#include <stdint.h>

/* Returns a descriptor, or a negative errno. */
int own_code_open(void);
uint64_t own_code_offset(void (*function)(void));
