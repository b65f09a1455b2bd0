/* What takes root or another user is tested end to end. */
#include "base/outfile.h"

#include "base/alloc.h"
#include "base/place.h"
#include "folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void write_file(const char *path, bool append, const char *text)
{
	CLEANUP(outfile_freep) struct outfile *file = NULL;

	assert_int_equal(outfile_open(path, append, &file), 0);
	fputs(text, outfile_stream(file));
	assert_int_equal(outfile_commit(file), 0);
}

static void assert_holds(const char *path, const char *expected)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[64] = "";

	assert_true(read(fd, text, sizeof(text) - 1) >= 0);
	assert_string_equal(text, expected);
}

static mode_t mode_of(const char *path)
{
	struct stat status = { 0 };

	assert_int_equal(stat(path, &status), 0);
	return status.st_mode & ALLPERMS;
}

static void file_appears_only_at_the_commit(void **state)
{
	CLEANUP(outfile_freep) struct outfile *file = NULL;

	assert_int_equal(outfile_open("out", false, &file), 0);
	fputs("new", outfile_stream(file));
	fflush(outfile_stream(file));
	assert_int_equal(access("out", F_OK), -1);
	assert_int_equal(outfile_commit(file), 0);
	assert_holds("out", "new");
}

static void without_a_commit_nothing_changes(void **state)
{
	struct outfile *file = NULL;
	glob_t drafts;

	write_file("out", false, "old");
	assert_int_equal(outfile_open("out", true, &file), 0);
	fputs("new", outfile_stream(file));
	fflush(outfile_stream(file));
	outfile_free(file);
	assert_holds("out", "old");
	assert_int_equal(glob(".??*", 0, NULL, &drafts), GLOB_NOMATCH);
}

static void append_keeps_what_came_since_the_open(void **state)
{
	CLEANUP(outfile_freep) struct outfile *file = NULL;

	write_file("out", true, "one ");
	assert_int_equal(outfile_open("out", true, &file), 0);
	write_file("out", true, "two ");
	write_file("out", true, "");
	fputs("three", outfile_stream(file));
	assert_int_equal(outfile_commit(file), 0);
	assert_holds("out", "one two three");
}

static void new_file_follows_the_umask_and_old_one_keeps_its_mode(void **state)
{
	umask(027);
	write_file("out", false, "old");
	assert_int_equal(mode_of("out"), 0640);
	assert_int_equal(chmod("out", S_ISUID | 0606), 0);
	write_file("out", false, "new");
	assert_int_equal(mode_of("out"), 0606);
}

static void own_symlinks_are_followed_as_the_kernel_would(void **state)
{
	assert_int_equal(mkdir("a", 0700) || mkdir("a/b", 0700), 0);
	assert_int_equal(symlink("a/b/", "folder") || symlink("../out", "a/b/link"), 0);
	write_file("folder//link", false, "one");
	assert_holds("a/out", "one");
	write_file("folder/../out", false, "two");
	assert_holds("a/b/link", "two");
}

static void hopeless_paths_fail_at_the_open(void **state)
{
	static const struct {
		const char *path;
		int err;
	} cases[] = {
		{ "", -ENOENT },    { "none/out", -ENOENT },  { "none/", -ENOENT },
		{ ".", -EISDIR },   { "/", -EISDIR },	      { "file/", -ENOTDIR },
		{ "loop", -ELOOP }, { "/dev/full", -ENOSPC },
	};

	write_file("file", false, "");
	assert_int_equal(symlink("loop", "loop"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(outfile_freep) struct outfile *file = NULL;
		int err = outfile_open(cases[i].path, false, &file);

		if (err != cases[i].err)
			fail_msg("\"%s\" gave %d", cases[i].path, err);
	}
}

static void no_descriptor_would_reach_a_launched_command(void **state)
{
	CLEANUP(outfile_freep) struct outfile *file = NULL;
	bool was_open[64];
	size_t opened = 0;

	for (size_t fd = 0; fd < ARRAY_SIZE(was_open); fd++)
		was_open[fd] = fcntl(fd, F_GETFD) >= 0;
	assert_int_equal(outfile_open("out", false, &file), 0);
	for (size_t fd = 0; fd < ARRAY_SIZE(was_open); fd++) {
		if (was_open[fd] || fcntl(fd, F_GETFD) < 0)
			continue;
		assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
		opened++;
	}
	assert_true(opened > 0);
}

static void paths_to_one_file_are_recognised(void **state)
{
	assert_int_equal(symlink("out", "link"), 0);
	assert_true(place_is_shared("link", "./out"));
	assert_false(place_is_shared("out", "other"));
	write_file("out", false, "");
	assert_true(place_is_shared("link", "./out"));
	assert_false(place_is_shared("/dev/null", "/dev/null"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_in_folder(file_appears_only_at_the_commit),
		test_in_folder(without_a_commit_nothing_changes),
		test_in_folder(append_keeps_what_came_since_the_open),
		test_in_folder(new_file_follows_the_umask_and_old_one_keeps_its_mode),
		test_in_folder(own_symlinks_are_followed_as_the_kernel_would),
		test_in_folder(hopeless_paths_fail_at_the_open),
		test_in_folder(no_descriptor_would_reach_a_launched_command),
		test_in_folder(paths_to_one_file_are_recognised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
