/* 64-bit FNV-1a, for keeping names in an idmap, and for the suffix of one that is cut. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_name(const char *name, size_t length)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (uint8_t)name[i]) * 0x100000001b3ULL;
	return hash;
}
