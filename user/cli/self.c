#include "cli/self.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static void do_nothing(int signal)
{
	(void)signal;
}

/* An exec resets a handler, but would pass SIG_IGN on. */
void self_survive(int signal)
{
	struct sigaction old, action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };

	if (sigaction(signal, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
		sigaction(signal, &action, NULL);
}

void self_reserve_standard_fds(void)
{
	int fd;

	/* Reading and writing an O_PATH descriptor fail just as with a closed one. */
	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}
