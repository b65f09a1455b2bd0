/* collectors: the functions in which known runtimes collect their garbage. */
#pragma once

#include "binary/binary.h"
#include "capture/selection.h"

bool is_known_collector(struct binary *binary, const struct function_names *names);
