#include "capture/launch.h"

#include "base/log.h"
#include "capture/account.h"
#include "capture/procfs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define EXIT_CANNOT_RUN 127
#define SIGNAL_STATUS_BASE 128
#define STOP_AT_EXEC (SIGTRAP | PTRACE_EVENT_EXEC << 8)
#define STOP_AT_SYSCALL (SIGTRAP | 0x80)

static void note_end(struct launch *launch, int status)
{
	launch->status =
		WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
	launch->pid = 0;
	launch->held = false;
}

/* Waits for the stop @wanted, passing signals on by @resume. False if the command ended. */
static bool wait_for_stop(struct launch *launch, enum __ptrace_request resume, int wanted)
{
	for (;;) {
		int status = 0;

		if (waitpid(launch->pid, &status, 0) < 0 && errno == EINTR)
			continue;
		if (!WIFSTOPPED(status)) {
			note_end(launch, status);
			return false;
		}
		if (status >> 8 == wanted)
			return true;
		ptrace(resume, launch->pid, NULL, status >> 16 ? 0L : (long)WSTOPSIG(status));
	}
}

/* Waits for a byte on @channel, which says that it is traced, and sends back why it failed. */
static __attribute__((noreturn)) void run_child(char **command, const struct account *account,
						const sigset_t *signal_mask, int channel)
{
	char go;
	int err;

	if (read(channel, &go, sizeof(go)) != sizeof(go))
		_exit(EXIT_CANNOT_RUN);
	err = account_become(account);
	if (!err) {
		sigprocmask(SIG_SETMASK, signal_mask, NULL);
		execvp(command[0], command);
		err = -errno;
	}
	send(channel, &err, sizeof(err), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

static int explain_failed_exec(const char *name, const struct account *account, int channel)
{
	int err = -ECHILD;

	if (read(channel, &err, sizeof(err)) != sizeof(err))
		return log_error(-ECHILD, "%s was killed before it started; try again", name);
	if (err == -ENOENT)
		return log_error(err, "cannot run %s: not found; check the name, or give its path",
				 name);
	if (account->differs)
		return log_error(err,
				 "cannot run %s as %s: %s; check its mode, or pass --user root",
				 name, account->name ?: "that user", strerror(-err));
	return log_error(err, "cannot run %s: %s; check that it is an executable program", name,
			 strerror(-err));
}

int launch_start(struct launch *launch, char **command, const char *user,
		 const sigset_t *signal_mask)
{
	CLEANUP(account_done) struct account account = { 0 };
	CLEANUP(closep) int channel = -1;
	int ends[2], err = account_find(user, &account);

	if (err)
		return err;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return log_error(-errno, "cannot start %s: %s", command[0], strerror(errno));
	channel = ends[0];
	launch->pid = fork();
	if (launch->pid == 0) {
		close(channel);
		run_child(command, &account, signal_mask, ends[1]);
	}
	err = -errno;
	close(ends[1]);
	if (launch->pid < 0) {
		launch->pid = 0;
		return log_error(err, "cannot start %s: %s", command[0], strerror(-err));
	}
	launch->held = true;
	if (ptrace(PTRACE_SEIZE, launch->pid, NULL, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD))
		return log_error(-errno,
				 "cannot hold %s with ptrace: %s; start it yourself and use --pid",
				 command[0], strerror(errno));
	send(channel, "", 1, MSG_NOSIGNAL);
	if (!wait_for_stop(launch, PTRACE_CONT, STOP_AT_EXEC))
		return explain_failed_exec(command[0], &account, channel);
	return 0;
}

/*
 * Whether the loader, about to make this system call, has mapped all libraries and run none. glibc
 * sets the thread pointer between the two. musl sets it first, but like glibc it write-protects the
 * relocated program before any constructor runs.
 */
static bool libraries_are_mapped(const struct __ptrace_syscall_info *call, uint64_t program_start,
				 bool *mapped_code)
{
	const uint64_t max_program_size = 1ULL << 32;

	if (call->entry.nr == SYS_mmap && call->entry.args[2] & PROT_EXEC)
		*mapped_code = true;
	if (call->entry.nr == SYS_arch_prctl)
		return *mapped_code;
	return call->entry.nr == SYS_mprotect && call->entry.args[2] == PROT_READ &&
	       call->entry.args[0] - program_start < max_program_size;
}

int launch_load_libraries(struct launch *launch, struct process *process)
{
	uint64_t program_start = procfs_auxv(process->pid, AT_PHDR);
	bool mapped_code = false;

	if (!procfs_auxv(process->pid, AT_BASE))
		return 0; /* static */
	for (;;) {
		struct __ptrace_syscall_info call = { 0 };
		const struct mapping *caller;

		ptrace(PTRACE_SYSCALL, launch->pid, NULL, 0L);
		if (!wait_for_stop(launch, PTRACE_SYSCALL, STOP_AT_SYSCALL))
			return log_error(-ECHILD,
					 "%s ended with status %d while it was being loaded; check "
					 "that it runs on its own",
					 process_name(process), launch->status);
		ptrace(PTRACE_GET_SYSCALL_INFO, launch->pid, sizeof(call), &call);
		if (call.op != PTRACE_SYSCALL_INFO_ENTRY)
			continue;
		/* Until the refresh, the only library known is the loader. */
		caller = process_mapping_at(process, call.instruction_pointer);
		process->ran_unheld = !caller || caller->module == process->modules.items[0];
		if (process->ran_unheld || libraries_are_mapped(&call, program_start, &mapped_code))
			break;
	}
	process_refresh(process);
	return 0;
}

void launch_release(struct launch *launch)
{
	if (launch->held)
		ptrace(PTRACE_DETACH, launch->pid, NULL, 0L);
	launch->held = false;
}

int launch_wait(struct launch *launch)
{
	while (launch->pid) {
		int status = 0;

		if (waitpid(launch->pid, &status, 0) < 0 && errno == EINTR)
			continue;
		if (!WIFSTOPPED(status))
			note_end(launch, status);
	}
	return launch->status;
}

void launch_cancel(struct launch *launch)
{
	if (!launch->held)
		return;
	kill(launch->pid, SIGKILL);
	launch_wait(launch);
}
