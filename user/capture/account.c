#include "capture/account.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/sudo.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>

static bool parse_id(const char *text, uint32_t *ret)
{
	unsigned long long id;

	if (!*text || text[strspn(text, "0123456789")])
		return false;
	id = strtoull(text, NULL, 10);
	*ret = id;
	return id < UINT32_MAX;
}

int account_find(const char *user, struct account *ret)
{
	const struct passwd *entry = user ? getpwnam(user) : NULL;
	uid_t uid = geteuid();
	gid_t gid;

	if (entry)
		uid = entry->pw_uid;
	else if (user && !parse_id(user, &uid))
		return log_error(-EINVAL,
				 "no such user: %s; give --user a name from `getent passwd`", user);
	entry = entry ?: getpwuid(uid);
	gid = entry ? entry->pw_gid : uid;
	if (!user && sudo_user(&uid, &gid))
		entry = getpwuid(uid);
	*ret = (struct account){
		.name = entry ? xstrdup(entry->pw_name) : NULL,
		.home = entry ? xstrdup(entry->pw_dir) : NULL,
		.uid = uid,
		.gid = gid,
		.differs = uid != geteuid(),
	};
	return 0;
}

void account_done(struct account *account)
{
	free(account->name);
	free(account->home);
}

int account_become(const struct account *account)
{
	if (!account->differs)
		return 0;
	if ((account->name ? initgroups(account->name, account->gid) : setgroups(0, NULL)) ||
	    setgid(account->gid) || setuid(account->uid))
		return -errno;
	if (account->name &&
	    (setenv("USER", account->name, true) || setenv("LOGNAME", account->name, true) ||
	     setenv("HOME", account->home, true)))
		return -errno;
	return 0;
}
