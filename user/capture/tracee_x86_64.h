/* tracee: hides the one effect of ptrace that a program would notice. */
#pragma once

#include <sys/types.h>

/*
 * The kernel drops an ignored signal, unless the thread is traced. Then it wakes the thread, and
 * calls such as epoll_wait() fail with EINTR. Call this while @tid is stopped for @signal.
 */
void tracee_undo_needless_interruption(pid_t tid, int signal);
