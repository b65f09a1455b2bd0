/* place: where a path leads, found without following a symlink that another user planted. */
#pragma once

#include "base/macros.h"

#include <sys/stat.h>

struct place {
	int folder; /* an O_PATH descriptor, so later changes to the path do not matter */
	char *name; /* the entry in it: no symlink, unless @is_descriptor */
	bool exists;
	bool is_descriptor; /* a link in /proc to a file that is already open */
	struct stat status; /* if it exists */
};

#define PLACE_INIT                                                                                 \
	{                                                                                          \
		.folder = -1                                                                       \
	}

/*
 * Returns -EXDEV at a symlink whose owner is not trusted, and leaves its name and status in @place.
 * Logs nothing. @place needs place_done() either way.
 */
int place_find(const char *path, struct place *place);
void place_done(struct place *place);

/* Root, this process's user and the user who ran sudo are trusted. */
bool place_owner_is_trusted(const struct place *place);

/* Whether two paths lead to the same regular file, or would once it is created. */
bool place_is_shared(const char *path, const char *other_path);
