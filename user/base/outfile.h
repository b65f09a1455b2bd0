/*
 * outfile: a file that appears whole or not at all. It follows no symlink that another user
 * planted, and belongs to the user who ran sudo. Failures are logged, with the remedy.
 */
#pragma once

#include "base/macros.h"

struct outfile;

/*
 * Fails now if @path cannot be written or its file system is full, so open before a capture.
 * "-" is stdout. A device or a pipe is written in place. With @append, old contents are kept.
 */
int outfile_open(const char *path, bool append, struct outfile **ret);

/*
 * The same for a new file in an open folder, which only this process's user may read, even under
 * sudo. @path is for messages.
 */
int outfile_open_private(int folder, const char *name, const char *path, struct outfile **ret);

bool outfile_is_stdout(const char *path);

/* It cannot seek, and has no descriptor. */
FILE *outfile_stream(struct outfile *file);

/* Reports any write error on the stream, or else puts the file in place. */
int outfile_commit(struct outfile *file);

/* Without a commit, what was at the path stays as it was. Accepts NULL. */
void outfile_free(struct outfile *file);
DEFINE_CLEANUP(struct outfile *, outfile_free)
