/*
 * The contents go to a draft in the destination's folder, which a rename puts in place. Where the
 * file system allows it, the draft has no name until then, so a kill leaves nothing behind.
 */
#include "base/outfile.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/place.h"
#include "base/sudo.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>

#define BUFFER_SIZE 65536

struct outfile {
	char *path;
	struct place place;
	int fd;
	FILE *stream;
	bool is_draft;
	char *draft_name; /* while the draft has one */
	bool needs_old;	  /* appending, and the old contents are not copied yet */
	int error;	  /* of the first write that failed; stdio would forget it */
	char buffer[BUFFER_SIZE];
};

static const char *remedy(int err)
{
	switch (-err) {
	case ENOSPC:
	case EDQUOT:
		return "free some space, or write elsewhere";
	case EFBIG:
		return "raise the limit (ulimit -f), or write elsewhere";
	case EACCES:
	case EPERM:
		return "change its permissions or its folder's, or write elsewhere";
	case ENOENT:
		return "create its folder first";
	case EISDIR:
		return "name a file in it";
	default:
		return "write elsewhere";
	}
}

static int log_write_error(const struct outfile *file, int err)
{
	return log_error(err, "cannot write %s: %s; %s", file->path, strerror(-err), remedy(err));
}

static int log_planted(const struct outfile *file, const char *kind)
{
	return log_error(-EPERM,
			 "will not write %s: the %s '%s' belongs to another user (uid %u); "
			 "remove it, or write elsewhere",
			 file->path, kind, file->place.name, file->place.status.st_uid);
}

static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t written = write(fd, data, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? -errno : -EIO;
		data += written;
		size -= written;
	}
	return 0;
}

/* Done as late as possible, to keep what others append during a long capture. */
static int copy_old_contents(struct outfile *file)
{
	CLEANUP(closep) int old = -1;
	char block[BUFFER_SIZE];
	int err = 0;

	file->needs_old = false;
	old = openat(file->place.folder, file->place.name,
		     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (old < 0)
		return errno == ENOENT ? 0 : -errno;
	while (!err) {
		ssize_t size = read(old, block, sizeof(block));

		if (size <= 0)
			return size ? -errno : 0;
		err = write_all(file->fd, block, size);
	}
	return err;
}

static ssize_t stream_write(void *cookie, const char *data, size_t size)
{
	struct outfile *file = cookie;

	if (file->needs_old)
		file->error = copy_old_contents(file);
	if (!file->error)
		file->error = write_all(file->fd, data, size);
	if (!file->error)
		return (ssize_t)size;
	errno = -file->error;
	return 0;
}

static char *random_name(void)
{
	unsigned long long number = getpid();

	while (getrandom(&number, sizeof(number), 0) < 0 && errno == EINTR)
		;
	return xasprintf(".fprofbpf-%016llx", number);
}

static int create_draft(struct outfile *file, mode_t mode)
{
	CLEANUP(freep) char *name = random_name();
	int folder = file->place.folder;

	file->is_draft = true;
	/* Naming it later takes /proc. */
	if (access("/proc/self/fd", F_OK) == 0)
		file->fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (file->fd >= 0)
		return 0;
	file->fd = openat(folder, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	if (file->fd < 0)
		return -errno;
	file->draft_name = TAKE(name);
	return 0;
}

/* A rename would ignore the old file's permissions, and meet the sticky bit only at the end. */
static int check_replaceable(const struct place *place, bool append)
{
	uid_t user = geteuid();
	struct stat folder;

	if (faccessat(place->folder, place->name, W_OK | (append ? R_OK : 0), AT_EACCESS) ||
	    fstat(place->folder, &folder))
		return -errno;
	if ((folder.st_mode & S_ISVTX) && user != 0 && user != folder.st_uid &&
	    user != place->status.st_uid)
		return -EPERM;
	return 0;
}

/* Some file systems have neither owners nor modes. The contents matter more, so go on. */
static void set_owner_and_mode(const struct outfile *file)
{
	const struct place *old = &file->place;
	uid_t uid = old->status.st_uid;
	gid_t gid = old->status.st_gid;
	bool for_sudo = sudo_user(&uid, &gid);

	if (old->exists)
		fchmod(file->fd, old->status.st_mode & ACCESSPERMS);
	if (!for_sudo && !(old->exists && place_owner_is_trusted(old)))
		return;
	if (fchown(file->fd, uid, gid) && for_sudo)
		log_warning("cannot give %s to uid %u: %s", file->path, uid, strerror(errno));
}

static int check_space(int fd)
{
	static const char block[4096];
	int err = write_all(fd, block, sizeof(block));

	if (!err && (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET)))
		return -errno;
	return err;
}

static int open_draft(struct outfile *file, bool append)
{
	int err = file->place.exists ? check_replaceable(&file->place, append) : 0;

	if (!err)
		err = create_draft(file, file->place.exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
	if (err)
		return err;
	set_owner_and_mode(file);
	file->needs_old = append;
	return check_space(file->fd);
}

/* Takes the result of the call that opened a device, a pipe or a file that the shell redirected. */
static int use_in_place(struct outfile *file, int fd)
{
	struct stat status;

	file->fd = fd;
	if (fd < 0 || fstat(fd, &status))
		return -errno;
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return -EBADF;
	/* A device such as /dev/full refuses even an empty write. */
	if (S_ISCHR(status.st_mode) && write(fd, "", 0) < 0)
		return -errno;
	return 0;
}

static int open_path(struct outfile *file, bool append)
{
	const struct place *place = &file->place;
	int flags = O_WRONLY | O_NOCTTY | O_CLOEXEC;
	int err = place_find(file->path, &file->place);

	if (err == -EXDEV)
		return log_planted(file, "symlink");
	if (err)
		return log_write_error(file, err);
	if (place->is_descriptor)
		err = use_in_place(file, openat(place->folder, place->name, flags | O_APPEND));
	else if (!place->exists || S_ISREG(place->status.st_mode))
		err = open_draft(file, append);
	else if (S_ISFIFO(place->status.st_mode) && !place_owner_is_trusted(place))
		return log_planted(file, "pipe");
	else
		err = use_in_place(file, openat(place->folder, place->name, flags | O_NOFOLLOW));
	return err ? log_write_error(file, err) : 0;
}

static int open_stdout(struct outfile *file)
{
	int err = use_in_place(file, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));

	return err ? log_write_error(file, err) : 0;
}

bool outfile_is_stdout(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static struct outfile *outfile_new(const char *path)
{
	struct outfile *file = NEW(struct outfile);

	file->fd = -1;
	file->place = (struct place)PLACE_INIT;
	file->path = xstrdup(path);
	return file;
}

static int open_stream(struct outfile *file)
{
	file->stream = fopencookie(file, "w", (cookie_io_functions_t){ .write = stream_write });
	if (!file->stream)
		return log_write_error(file, -ENOMEM);
	setvbuf(file->stream, file->buffer, _IOFBF, sizeof(file->buffer));
	return 0;
}

int outfile_open(const char *path, bool append, struct outfile **ret)
{
	bool to_stdout = outfile_is_stdout(path);
	CLEANUP(outfile_freep)
	struct outfile *file = outfile_new(to_stdout ? "standard output" : path);
	int err = (to_stdout ? open_stdout(file) : open_path(file, append)) ?: open_stream(file);

	if (!err)
		*ret = TAKE(file);
	return err;
}

int outfile_open_private(int folder, const char *name, const char *path, struct outfile **ret)
{
	CLEANUP(outfile_freep) struct outfile *file = outfile_new(path);
	int err;

	file->place.name = xstrdup(name);
	file->place.folder = openat(folder, ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (file->place.folder < 0)
		return log_write_error(file, -errno);
	err = create_draft(file, S_IRUSR | S_IWUSR) ?: check_space(file->fd);
	if (err)
		return log_write_error(file, err);
	err = open_stream(file);
	if (!err)
		*ret = TAKE(file);
	return err;
}

FILE *outfile_stream(struct outfile *file)
{
	return file->stream;
}

/* A link cannot replace a file, so the draft gets a name of its own first. */
static int name_draft(struct outfile *file)
{
	CLEANUP(freep) char *source = xasprintf("/proc/self/fd/%d", file->fd);
	CLEANUP(freep) char *name = random_name();

	if (linkat(AT_FDCWD, source, file->place.folder, name, AT_SYMLINK_FOLLOW))
		return -errno;
	file->draft_name = TAKE(name);
	return 0;
}

static int publish_draft(struct outfile *file)
{
	int folder = file->place.folder;
	int err = file->needs_old ? copy_old_contents(file) : 0;

	/* Some file systems report a lack of space only now. */
	if (!err && fdatasync(file->fd) && errno != EINVAL)
		err = -errno;
	if (!err && !file->draft_name)
		err = name_draft(file);
	if (err)
		return err;
	if (renameat(folder, file->draft_name, folder, file->place.name))
		return -errno;
	free(TAKE(file->draft_name));
	return 0;
}

int outfile_commit(struct outfile *file)
{
	fflush(file->stream);
	if (!file->error && file->is_draft)
		file->error = publish_draft(file);
	return file->error ? log_write_error(file, file->error) : 0;
}

void outfile_free(struct outfile *file)
{
	if (!file)
		return;
	/* What is still buffered was not committed: drop it. */
	file->error = -ECANCELED;
	file->needs_old = false;
	fclosep(&file->stream);
	if (file->draft_name)
		unlinkat(file->place.folder, file->draft_name, 0);
	closep(&file->fd);
	place_done(&file->place);
	free(file->draft_name);
	free(file->path);
	free(file);
}
