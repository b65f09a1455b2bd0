#include "cli/commands.h"

int command_diff(const struct options *options)
{
	(void)options;
	abort();
}
