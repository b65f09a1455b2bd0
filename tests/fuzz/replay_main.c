/* replay TARGET FILE...: runs a target on saved inputs, with no libFuzzer. */
#include "target.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <sys/stat.h>

#define SECONDS_PER_INPUT 20

static void replay(target *run, const char *path)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(freep) uint8_t *bytes = NULL;
	struct stat status = { 0 };

	fprintf(stderr, "replaying %s\n", path);
	require(fd >= 0 && !fstat(fd, &status), "the input exists");
	bytes = xcalloc(status.st_size, 1);
	require(read(fd, bytes, status.st_size) == status.st_size, "the input can be read");
	alarm(SECONDS_PER_INPUT);
	run(bytes, status.st_size);
}

int main(int argc, char **argv)
{
	target *run = target_named(argc > 1 ? argv[1] : "");

	for (int i = 2; i < argc; i++)
		replay(run, argv[i]);
	return 0;
}
