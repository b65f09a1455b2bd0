/* fprofbpf analyse: a profile or a trace to an analysis. */
#include "base/log.h"
#include "base/outfile.h"
#include "cli/commands.h"
#include "cli/timeline.h"
#include "cli/upload.h"
#include "profile/pick.h"
#include "profile/store.h"
#include "report/narrowing.h"

#include <errno.h>

int command_analyse(const struct options *options)
{
	CLEANUP(outfile_freep) struct outfile *dest = NULL;
	CLEANUP(profile_freep) struct profile *profile = NULL;
	CLEANUP(table_freep) struct table *table = NULL;
	CLEANUP(upload_freep) struct upload *upload = NULL;
	const char *path = options->files.items[0];
	const char *idle_glob;
	const struct pick pick = { &options->capture.pids, &options->capture.scope.comms,
				   options->capture.scope.unit };
	int err = options->dest ? outfile_open(options->dest, options->append, &dest) : 0;

	if (!err && options->report.format == FORMAT_PERFETTO)
		return analyse_timeline(options, &pick, dest);
	if (!err)
		err = profile_load(path, &profile);
	if (!err)
		err = profile_pick(profile, &pick, path);
	if (err)
		return err;
	if (!report_format_suits(options->report.format, profile->catalog->facts.mode))
		return log_error(-ENODATA,
				 "%s was captured with --mode cprof, so it has no times; use "
				 "--format cprof, json or pprof",
				 path);
	table = table_new(profile);
	/* That a real process made no call is a finding. That a script has none is a mistake. */
	if (!table->totals.edges.count && !profile->catalog->facts.captured)
		return log_error(-ENODATA,
				 "%s holds no call (empty_trace); add one to its event script",
				 path);
	idle_glob = narrowing_idle_glob(table, &options->report);
	if (idle_glob)
		return log_error(-ENOENT,
				 "--focus '%s' matches no function in %s; see their names with "
				 "--no-callers --totals",
				 idle_glob, path);
	err = upload_open(&options->upload, &upload);
	if (!err && dest) {
		report_write(table, &options->report, outfile_stream(dest));
		err = outfile_commit(dest);
	}
	return err || !upload ? err : upload_send(upload, table, &options->report, path);
}
