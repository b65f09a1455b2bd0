/* fprofbpf without a subcommand: a capture straight to a profile and its analysis. */
#include "base/log.h"
#include "base/outfile.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/recording.h"
#include "profile/builder.h"
#include "profile/store.h"
#include "report/phrases.h"

#include <sys/ioctl.h>

struct run {
	const struct options *options;
	struct outfile *profile_file, *analysis_file;
	struct profile *profile;
	struct builder *builder;
};

static void run_done(struct run *run)
{
	builder_free(run->builder);
	profile_free(run->profile);
	outfile_free(run->analysis_file);
	outfile_free(run->profile_file);
}

static char *shown_path(const char *path)
{
	return text_printable(outfile_is_stdout(path) ? "standard output" : path);
}

static void announce(const struct options *options, const struct table *table)
{
	CLEANUP(freep) char *analysis = shown_path(options->dest);
	CLEANUP(freep) char *profile = shown_path(options->output);
	const struct capture_facts *facts = &table->catalog->facts;
	struct winsize terminal;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal)) {
		log_notice("wrote %s and %s: %s", analysis, profile, phrase_outcome(facts).text);
		return;
	}
	log_progress_clear();
	report_summary(table, terminal.ws_col ?: 80, stderr);
	fprintf(stderr, "Analysis:   %s\nProfile:    %s, for other views with 'fprofbpf analyse'\n",
		analysis, profile);
}

/* Either file is worth having without the other. */
static int save(void *context)
{
	const struct run *run = context;
	CLEANUP(table_freep) struct table *table = NULL;
	int profile_err, analysis_err;

	builder_finish(run->builder);
	profile_save(run->profile, outfile_stream(run->profile_file));
	profile_err = outfile_commit(run->profile_file);

	table = table_new(run->profile);
	log_progress_clear();
	report_write(table, &run->options->report, outfile_stream(run->analysis_file));
	analysis_err = outfile_commit(run->analysis_file);
	if (!profile_err && !analysis_err)
		announce(run->options, table);
	return profile_err ?: analysis_err;
}

int command_run(const struct options *options)
{
	CLEANUP(run_done) struct run run = { .options = options };
	struct recording recording = { .save = save, .context = &run };
	int err = capture_check_privileges();

	if (!err)
		err = outfile_open(options->output, false, &run.profile_file);
	if (!err)
		err = outfile_open(options->dest, options->append, &run.analysis_file);
	if (err)
		return err;
	run.profile = profile_new();
	run.builder = builder_new(run.profile);
	recording.catalog = run.profile->catalog;
	recording.sink = builder_sink(run.builder);
	return recording_run(&recording, options);
}
