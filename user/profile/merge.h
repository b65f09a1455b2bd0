/* merge: the sum of profiles. Functions match by object and name, threads by tid. */
#pragma once

#include "profile/profile.h"

void profile_merge(struct profile *into, const struct profile *from);
