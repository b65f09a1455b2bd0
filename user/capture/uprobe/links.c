#include "capture/uprobe/links.h"

#include "capture/uprobe/closers.h"
#include "capture/uprobe/leaks.h"

#include <errno.h>

#define KERNEL_ENOTSUPP 524

static int create_link(const struct attach_request *request, size_t first, size_t count)
{
	struct attach_request part = *request;

	part.offsets += first;
	part.cookies += first;
	part.count = count;
	return uprobe_backend()->open(&part);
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

/* As one link, since there can be many gaps. */
static int attach_all_but(const struct attach_request *request, const u32_array *left_out,
			  struct links *links, u32_array *refused)
{
	struct attach_request rest = *request;
	u64_array offsets = { 0 }, cookies = { 0 };
	u32_array indexes = { 0 };
	size_t first_refused = refused->count;
	int err;

	for (size_t i = 0, passed = 0; i < request->count; i++) {
		if (passed < left_out->count && left_out->items[passed] == i) {
			passed++;
			continue;
		}
		ARRAY_PUSH(offsets, request->offsets[i]);
		ARRAY_PUSH(cookies, request->cookies[i]);
		ARRAY_PUSH(indexes, i);
	}
	rest.offsets = offsets.items;
	rest.cookies = cookies.items;
	err = indexes.count ? attach_range(&rest, 0, indexes.count, links, refused) : 0;
	for (size_t i = first_refused; indexes.count && i < refused->count; i++)
		refused->items[i] = indexes.items[refused->items[i]];
	ARRAY_FOREACH(index, *left_out)
		ARRAY_PUSH(*refused, *index);
	ARRAY_FREE(offsets);
	ARRAY_FREE(cookies);
	ARRAY_FREE(indexes);
	return err;
}

int links_open(const struct attach_request *request, struct links *links, u32_array *refused)
{
	u32_array clashes = { 0 };
	int err;
	/* The kernel would take it for EVERY_PROCESS. */
	if (request->pid == 0)
		return -ESRCH;
	/* Calibration and removal cannot do without any of theirs, and run nothing of a target's.
	 */
	if (request->pid != (uint32_t)getpid())
		leaks_find_clashes(request, &clashes);
	err = attach_all_but(request, &clashes, links, refused);
	ARRAY_FREE(clashes);
	return err;
}

static void close_link(void *fd)
{
	uprobe_backend()->close((int)(intptr_t)fd);
}

static void hand_to_closers(struct links *links, unsigned flags)
{
	ARRAY_FOREACH(fd, links->fds)
		closers_submit(close_link, (void *)(intptr_t)*fd, flags);
	ARRAY_FREE(links->fds);
}

void links_close(struct links *links, bool is_urgent)
{
	hand_to_closers(links, is_urgent ? CLOSER_URGENT | CLOSER_SHARES_CORE : 0);
}

void links_close_here(struct links *links)
{
	int last = links->fds.count ? links->fds.items[--links->fds.count] : -1;

	hand_to_closers(links, CLOSER_URGENT);
	if (last >= 0)
		uprobe_backend()->close(last);
}

void links_finish(struct links *links)
{
	links_close(links, false);
	closers_wait(0);
}
