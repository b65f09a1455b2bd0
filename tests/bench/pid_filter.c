/*
 * Preloaded into bpftrace. Debian's version ignores -p for uprobes, and so would probe every
 * process of a program. This gives libbcc the pid in $PROBED_PID instead.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/types.h>

typedef int attacher(int program, int type, const char *event, const char *path, uint64_t offset,
		     pid_t pid, uint32_t semaphore);

attacher bpf_attach_uprobe;

int bpf_attach_uprobe(int program, int type, const char *event, const char *path, uint64_t offset,
		      pid_t pid, uint32_t semaphore)
{
	attacher *attach = (attacher *)dlsym(RTLD_NEXT, __func__);
	const char *probed = getenv("PROBED_PID");

	if (pid < 0 && probed)
		pid = (pid_t)strtol(probed, NULL, 10);
	if (!attach || pid <= 0)
		return -1;
	return attach(program, type, event, path, offset, pid, semaphore);
}
