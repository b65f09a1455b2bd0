#include "base/sudo.h"

#include <ctype.h>

static bool id_from_environment(const char *name, uint32_t *ret)
{
	const char *text = getenv(name);
	unsigned long id;
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;
	id = strtoul(text, &end, 10);
	if (*end || id >= UINT32_MAX)
		return false;
	*ret = id;
	return true;
}

bool sudo_user(uid_t *ret_uid, gid_t *ret_gid)
{
	return geteuid() == 0 && id_from_environment("SUDO_UID", ret_uid) &&
	       id_from_environment("SUDO_GID", ret_gid);
}
