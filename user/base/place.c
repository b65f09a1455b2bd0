/* The kernel's own walk cannot be told whose symlinks to follow, so this one goes name by name. */
#include "base/place.h"

#include "base/alloc.h"
#include "base/sudo.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#define MAX_SYMLINKS 40 /* as in the kernel */

struct walk {
	struct place *place;
	char *rest; /* of the path */
	unsigned int symlinks;
};

bool place_owner_is_trusted(const struct place *place)
{
	uid_t owner = place->status.st_uid, uid;
	gid_t gid;

	return owner == 0 || owner == geteuid() || (sudo_user(&uid, &gid) && owner == uid);
}

static int enter(struct place *place, int base, const char *name, int flags)
{
	int folder = openat(base, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (folder < 0)
		return -errno;
	closep(&place->folder);
	place->folder = folder;
	return 0;
}

static bool is_in_proc(int fd)
{
	struct statfs file_system;

	return fstatfs(fd, &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC;
}

static void take_name(struct walk *walk)
{
	const char *start = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(start, "/");

	free(walk->place->name);
	walk->place->name = length ? xasprintf("%.*s", (int)length, start) : xstrdup(".");
	memmove(walk->rest, start + length, strlen(start + length) + 1);
}

static int expand_symlink(struct walk *walk, int link)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));
	char *rest;

	if (length <= 0)
		return length ? -errno : -ENOENT;
	if (++walk->symlinks > MAX_SYMLINKS)
		return -ELOOP;
	rest = xasprintf("%.*s%s", (int)length, target, walk->rest);
	free(walk->rest);
	walk->rest = rest;
	return target[0] == '/' ? enter(walk->place, AT_FDCWD, "/", 0) : 0;
}

/* The text of a link in /proc, such as "pipe:[7]", is no path: only the kernel can follow it. */
static int follow_proc_link(struct place *place, bool last)
{
	if (!last)
		return enter(place, place->folder, place->name, 0);
	place->is_descriptor = true;
	return fstatat(place->folder, place->name, &place->status, 0) ? -errno : 0;
}

/* Goes past one name. The walk is over when nothing of the path is left. */
static int step(struct walk *walk)
{
	struct place *place = walk->place;
	CLEANUP(closep) int entry = -1;
	bool last;

	take_name(walk);
	last = !*walk->rest;
	entry = openat(place->folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	place->exists = entry >= 0;
	if (entry < 0)
		return errno == ENOENT && last ? 0 : -errno;
	if (fstat(entry, &place->status))
		return -errno;
	if (!S_ISLNK(place->status.st_mode))
		return last ? 0 : enter(place, place->folder, place->name, O_NOFOLLOW);
	if (!place_owner_is_trusted(place))
		return -EXDEV;
	return is_in_proc(entry) ? follow_proc_link(place, last) : expand_symlink(walk, entry);
}

int place_find(const char *path, struct place *place)
{
	struct walk walk = { .place = place, .rest = xstrdup(path) };
	int err = *path ? enter(place, AT_FDCWD, *path == '/' ? "/" : ".", 0) : -ENOENT;

	place->name = xstrdup(".");
	while (!err && *walk.rest)
		err = step(&walk);
	free(walk.rest);
	return err;
}

void place_done(struct place *place)
{
	closep(&place->folder);
	free(place->name);
	*place = (struct place)PLACE_INIT;
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool place_is_shared(const char *path, const char *other_path)
{
	CLEANUP(place_done) struct place one = PLACE_INIT;
	CLEANUP(place_done) struct place other = PLACE_INIT;
	struct stat a, b;

	/* An input may be read through any symlink, so let the kernel follow them here. */
	if (stat(path, &a) == 0 && stat(other_path, &b) == 0)
		return S_ISREG(a.st_mode) && same_inode(&a, &b);
	if (place_find(path, &one) || place_find(other_path, &other))
		return false;
	return strcmp(one.name, other.name) == 0 && fstat(one.folder, &a) == 0 &&
	       fstat(other.folder, &b) == 0 && same_inode(&a, &b);
}
