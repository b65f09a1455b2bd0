#include "profile/store.h"

#include "base/log.h"
#include "profile/builder.h"
#include "trace/script.h"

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

int profile_load_script(const char *path, struct profile **ret)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(builder_freep) struct builder *builder = builder_new(profile);
	CLEANUP(fclosep) FILE *stream = NULL;
	int err;

	err = open_input(path, "an event script", &stream);
	if (err)
		return err;
	err = script_read(stream, path, profile->catalog, builder_sink(builder));
	if (err)
		return err;
	builder_finish(builder);
	*ret = TAKE(profile);
	return 0;
}
