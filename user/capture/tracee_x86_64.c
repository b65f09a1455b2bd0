#include "capture/tracee_x86_64.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

/* The kernel restarts the call, or makes it EINTR again if a handler runs. */
#define KERNEL_ERESTARTNOHAND 514L

void tracee_undo_needless_interruption(pid_t tid, int signal)
{
	struct user_regs_struct registers;

	/* These interrupt an untraced thread too. */
	if (signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU ||
	    signal == SIGCONT)
		return;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) || (long)registers.orig_rax < 0 ||
	    registers.orig_rax == SYS_close || (long)registers.rax != -EINTR)
		return;
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax),
	       -KERNEL_ERESTARTNOHAND);
}
