/* sudo: the user on whose behalf root runs fprofbpf. */
#pragma once

#include "base/macros.h"

/* False unless this process is root and SUDO_UID and SUDO_GID are both valid. */
bool sudo_user(uid_t *ret_uid, gid_t *ret_gid);
