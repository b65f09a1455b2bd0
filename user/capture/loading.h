/* loading: tells from a traced process's system calls when its libraries are mapped, and none has
 * run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct loading {
	pid_t pid;
	uint64_t program_start, loader_start;
	bool mapped_code;
};

enum loading_state {
	LOADING_GOES_ON,
	LOADING_DONE,
	LOADING_MISSED, /* other code than the loader's is running already */
};

/* Just after an exec. False for a static program, which has nothing to load. */
bool loading_begin(pid_t pid, struct loading *ret);
/* At a system call's stop. */
enum loading_state loading_advance(struct loading *loading);
