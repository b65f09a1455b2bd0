#include "profile/store.h"

#include "base/log.h"
#include "profile/builder.h"
#include "profile/profile_file.h"
#include "trace/script.h"
#include "trace/trace_reader.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* "-" is stdin. @wanted completes the sentence "name ...". */
static int open_input(const char *path, const char *wanted, FILE **ret)
{
	CLEANUP(fclosep) FILE *stream = fopen(strcmp(path, "-") ? path : "/dev/stdin", "re");
	struct stat status;

	if (!stream && errno == EACCES)
		return log_error(-EACCES, "cannot open %s: %m; ask its owner for read access",
				 path);
	if (!stream)
		return log_error(-errno, "cannot open %s: %m; name %s", path, wanted);
	if (!fstat(fileno(stream), &status) && S_ISDIR(status.st_mode))
		return log_error(-EISDIR, "%s is a directory; name %s", path, wanted);
	*ret = TAKE(stream);
	return 0;
}

/* Counted calls are handed over long after they were made, so any of them may be missing. */
static void doubt_counted_calls(struct catalog *catalog)
{
	for (size_t i = FIRST_REAL_FUNCTION; i < catalog->functions.count; i++) {
		uint32_t flags = catalog->functions.items[i].flags;

		if (flags & FUNCTION_UNMEASURED)
			continue;
		if (flags & (FUNCTION_SAMPLED | FUNCTION_ESTIMATED) ||
		    catalog->facts.mode == MODE_CPROF)
			catalog_mark_function(catalog, i, FUNCTION_PARTIAL,
					      "the trace was cut short before its count was whole");
	}
}

static int build_from_trace(struct block_reader *reader, struct profile *profile)
{
	CLEANUP(builder_freep) struct builder *builder = builder_new(profile);
	bool cut_short = false;
	int err;

	err = trace_read(reader, profile->catalog, builder_sink(builder), &cut_short);
	if (err)
		return err;
	builder_finish(builder);
	if (cut_short) {
		profile->catalog->facts.duration_ns = profile->span_ns;
		doubt_counted_calls(profile->catalog);
	}
	return 0;
}

int profile_load(const char *path, struct profile **ret)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(fclosep) FILE *stream = NULL;
	CLEANUP(block_reader_done) struct block_reader reader = { 0 };
	int err;

	err = open_input(path, "a file that `fprofbpf trace` or `fprofbpf profile` wrote", &stream);
	if (err)
		return err;
	err = block_reader_open(&reader, stream, path);
	if (err)
		return err;
	err = reader.kind == FILE_TRACE ? build_from_trace(&reader, profile)
					: profile_file_read(&reader, profile);
	if (err)
		return err;
	*ret = TAKE(profile);
	return 0;
}

void profile_save(const struct profile *profile, FILE *stream)
{
	profile_file_write(profile, stream);
}

int profile_load_script(const char *path, struct profile **ret)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(builder_freep) struct builder *builder = builder_new(profile);
	CLEANUP(fclosep) FILE *stream = NULL;
	int err;

	err = open_input(path, "an event script", &stream);
	if (err)
		return err;
	builder_keep_all_threads(builder); /* as fprof does */
	err = script_read(stream, path, profile->catalog, builder_sink(builder));
	if (err)
		return err;
	builder_finish(builder);
	*ret = TAKE(profile);
	return 0;
}
