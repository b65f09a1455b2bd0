/* waiter: sleeps until there are records, a target ends, or a signal asks to stop. */
#pragma once

#include "base/macros.h"

#include <signal.h>

struct waiter {
	int epoll_fd, signal_fd; /* -1 before waiter_open() */
	sigset_t old_mask;
};

struct wakeup {
	int signal;	     /* that asks to stop, or 0; SIGTSTP stands for all of job control */
	bool signal_by_kill; /* so it did not reach the whole terminal */
	void *ended;	     /* the tag of a process that has ended, or NULL */
};

/* Blocks the signals, so that they no longer end the collector. */
int waiter_open(struct waiter *waiter);
void waiter_close(struct waiter *waiter);

/* Reports each time that more arrives. */
int waiter_add_input(struct waiter *waiter, int ring_fd);
/* Reports its end once, by @tag. */
int waiter_add_process(struct waiter *waiter, int pidfd, void *tag);

struct wakeup waiter_wait(struct waiter *waiter, uint64_t timeout_ns);
