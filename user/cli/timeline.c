/* The trace is read twice, since its names and marks are whole only at its end. */
#include "cli/timeline.h"

#include "base/log.h"
#include "format/timeline.h"
#include "profile/store.h"
#include "report/narrowing.h"

#include <errno.h>

static int load(const char *path, struct replay *replay, struct profile **ret)
{
	int err = profile_load_for_replay(path, replay, ret);

	if (err == -ENOMSG)
		return log_error(
			err,
			"%s is a profile, which has sums but no timeline; capture with 'fprofbpf "
			"trace' and analyse fprof.trace, or use --format folded or html",
			path);
	if (!err && !report_format_suits(FORMAT_PERFETTO, (*ret)->catalog->facts.mode))
		return log_error(-ENODATA,
				 "%s was captured with --mode cprof, so it has no times; use "
				 "--format cprof, json or pprof",
				 path);
	return err;
}

int analyse_timeline(const struct options *options, const struct pick *pick, struct outfile *dest)
{
	CLEANUP(replay_done) struct replay replay = { 0 };
	CLEANUP(profile_freep) struct profile *profile = NULL;
	CLEANUP(table_freep) struct table *table = NULL;
	CLEANUP(timeline_freep) struct timeline *timeline = NULL;
	const char *path = options->files.items[0];
	const char *idle_glob;
	int err = load(path, &replay, &profile);

	if (!err)
		err = profile_pick(profile, pick, path);
	if (err)
		return err;
	table = table_new(profile);
	idle_glob = narrowing_idle_glob(table, &options->report);
	if (idle_glob)
		return log_error(-ENOENT,
				 "--focus '%s' matches no function in %s; see their names with "
				 "--no-callers --totals",
				 idle_glob, path);
	timeline = timeline_new(table, &options->report, replay.first_ns, outfile_stream(dest));
	err = replay_run(&replay, timeline_sink(timeline));
	if (err)
		return err;
	timeline_finish(timeline);
	return outfile_commit(dest);
}
