/*
 * early_exits: a `ret` or an indirect jump is single-stepped, but the branches that lead straight
 * to it are emulated. Where they are few, and in no loop, their probes take its place.
 */
#pragma once

#include "binary/survey.h"

/* Appends the sites that stand for @site, a stepped exit or tail jump. False if there are none. */
bool early_exits_find(const struct placement *placement, const struct site *site, site_array *ret);
