/* script: events from a text event script. docs/file-formats.md has the grammar. */
#pragma once

#include "trace/catalog.h"
#include "trace/event.h"

/* Adds the script's names to @catalog. Logs the first error, with @path and its line. */
int script_read(FILE *stream, const char *path, struct catalog *catalog, struct event_sink sink);
