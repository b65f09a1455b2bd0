/*
 * loose: traces and profiles without sizes, checksums or compression, so that a changed byte
 * reaches the decoders. The first byte is the version. Each block is LOOSE_MARK, a type byte and
 * the content.
 */
#pragma once

#include "target.h"
#include "trace/block.h"

#define LOOSE_MARK "\377BLK"

/* Types besides enum block_type. */
enum {
	/* Events, each as kind, tid, time since the last, arg, probe ns and other. */
	LOOSE_EVENT_ROWS = 'E',
	LOOSE_NEXT_FILE = 'F', /* the content is its version */
};

/* Makes a true file of the first in @loose, and leaves the rest there. */
struct input loose_pack(struct wire *loose, enum file_kind kind);

/* Makes the checksums of a true file right, as far as its blocks can be followed. */
void mend_checksums(uint8_t *file, size_t size);
