#include "generate.h"

#include <string.h>

int main(int argc, char **argv)
{
	const char *wanted = argc == 2 ? argv[1] : "";

	if (strcmp(wanted, "manual") == 0) {
		print_manual();
	} else if (strcmp(wanted, "bash") == 0) {
		print_bash_completion();
	} else if (strcmp(wanted, "zsh") == 0) {
		print_zsh_completion();
	} else {
		fputs("usage: generate manual|bash|zsh\n", stderr);
		return EXIT_USAGE;
	}
	return fflush(stdout) || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
