#include "capture/attach.h"

#include "base/thread.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/syscall.h>

#define UPROBE_MULTI_RETURN 1
#define KERNEL_ENOTSUPP 524

struct uprobe_multi_attr {
	uint32_t program_fd, target_fd, attach_type, link_flags;
	uint64_t path, offsets, ref_ctr_offsets, cookies;
	uint32_t count, flags, pid, padding;
};

void attach_prepare(struct bpf_program *program)
{
	bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

static int create_link(const struct attach_request *request, size_t first, size_t count)
{
	/* By descriptor: the file may be deleted, replaced, or in another mount namespace. */
	CLEANUP(freep) char *path = xasprintf("/proc/self/fd/%d", request->file_fd);
	struct uprobe_multi_attr attr = {
		.program_fd = request->program_fd,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)(request->offsets + first),
		.cookies = (uintptr_t)(request->cookies + first),
		.count = count,
		.flags = request->on_return ? UPROBE_MULTI_RETURN : 0,
		.pid = request->pid,
	};
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	return fd < 0 ? -errno : fd;
}

/* One refused instruction fails its whole link, so halve the range until it stands alone. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int attach_range(const struct attach_request *request, size_t first, size_t count,
			struct links *links, u32_array *refused)
{
	int fd = create_link(request, first, count), err;

	if (fd >= 0) {
		ARRAY_PUSH(links->fds, fd);
		return 0;
	}
	if (fd != -KERNEL_ENOTSUPP && fd != -EOPNOTSUPP && fd != -ENOEXEC)
		return fd;
	if (count == 1) {
		ARRAY_PUSH(*refused, first);
		return 0;
	}
	err = attach_range(request, first, count / 2, links, refused);
	return err ?: attach_range(request, first + count / 2, count - count / 2, links, refused);
}

int attach_probes(const struct attach_request *request, struct links *links, u32_array *refused)
{
	/* Pid 0 would probe every process. */
	if (request->pid == 0)
		return -ESRCH;
	return request->count ? attach_range(request, 0, request->count, links, refused) : 0;
}

static void *close_link(void *fd)
{
	close((int)(intptr_t)fd);
	return NULL;
}

static void forget_finished_closers(struct links *links)
{
	size_t kept = 0;

	ARRAY_FOREACH(closer, links->closers) {
		if (pthread_tryjoin_np(*closer, NULL))
			links->closers.items[kept++] = *closer;
	}
	links->closers.count = kept;
}

/* A thread for each link, so that their waits for RCU overlap. */
void links_close(struct links *links)
{
	forget_finished_closers(links);
	ARRAY_FOREACH(fd, links->fds) {
		pthread_t closer;

		if (!start_small_thread(&closer, close_link, (void *)(intptr_t)*fd))
			close(*fd);
		else
			ARRAY_PUSH(links->closers, closer);
	}

	ARRAY_FREE(links->fds);
}

void links_hand_over(struct links *links, struct links *heir)
{
	links_close(links);
	ARRAY_FOREACH(closer, links->closers)
		ARRAY_PUSH(heir->closers, *closer);
	ARRAY_FREE(links->closers);
}

void links_finish(struct links *links)
{
	links_close(links);
	ARRAY_FOREACH(closer, links->closers)
		pthread_join(*closer, NULL);
	ARRAY_FREE(links->closers);
}
