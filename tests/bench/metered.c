/*
 * metered FILE COMMAND...: runs the command, passes Ctrl-C on, and writes its peak memory in kB to
 * FILE. A process inherits the peak of the one that starts it, so that one has to be small.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t child;

static void pass_on(int signal)
{
	kill(child, signal);
}

int main(int argc, char **argv)
{
	struct rusage usage;
	FILE *file;
	int status;

	if (argc < 3)
		errx(2, "usage: metered FILE COMMAND...");
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execvp(argv[2], argv + 2);
		err(1, "%s", argv[2]);
	}
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = pass_on, .sa_flags = SA_RESTART },
		  NULL);
	if (wait4(child, &status, 0, &usage) < 0)
		err(1, "wait4");
	file = fopen(argv[1], "we");
	if (!file || fprintf(file, "%ld\n", usage.ru_maxrss) < 0 || fclose(file))
		err(1, "%s", argv[1]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
