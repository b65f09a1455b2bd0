/* attach: arms uprobes in one process, and disarms them. The only user of uprobe_multi. */
#pragma once

#include "base/alloc.h"

#include <pthread.h>

/* Linux 6.6 added it, so the headers of Debian 12 lack it. */
#define ATTACH_UPROBE_MULTI 48

struct bpf_program;

struct attach_request {
	int program_fd;
	int file_fd;
	uint32_t pid;
	bool on_return;
	const uint64_t *offsets, *cookies;
	size_t count;
};

/* Armed probes, and probes on their way out. All zeros is an empty set. */
struct links {
	ARRAY(int) fds;
	ARRAY(pthread_t) closers;
};

/* Call before @program is loaded. */
void attach_prepare(struct bpf_program *program);

/*
 * Arms the probes and adds them to @links. The indexes of those whose instruction the kernel
 * refuses are added to @refused, and the rest are still armed. Logs nothing.
 */
int attach_probes(const struct attach_request *request, struct links *links, u32_array *refused);

/* Starts to disarm. The breakpoints go at once; the kernel then takes long to free a link. */
void links_close(struct links *links);
/* Leaves it to @heir to wait for what @links has started to disarm. */
void links_hand_over(struct links *links, struct links *heir);

/* Disarms, and waits until nothing is left. */
void links_finish(struct links *links);
