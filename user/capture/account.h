/* account: the user that a launched command runs as. */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

struct account {
	char *name, *home; /* NULL for an id that has no entry */
	uid_t uid;
	gid_t gid;
	bool differs; /* from the collector's own */
};

/* Finds @user, a name or a number; if NULL, the user who ran sudo. Logs a failure. */
int account_find(const char *user, struct account *ret);
void account_done(struct account *account);

/* Changes the calling process's groups, ids and environment. */
int account_become(const struct account *account);
