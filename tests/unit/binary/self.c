#include "self.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#define SELF_PATH "/proc/self/exe"

struct binary *open_path(const char *path)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct binary *binary = NULL;

	assert_int_equal(binary_open(fd, &binary), 0);
	return binary;
}

struct binary *open_self(void)
{
	return open_path(SELF_PATH);
}

uint64_t self_bias(void)
{
	return _r_debug.r_map->l_addr;
}

byte_array read_self(void)
{
	CLEANUP(closep) int fd = open(SELF_PATH, O_RDONLY | O_CLOEXEC);
	byte_array bytes = { .count = lseek(fd, 0, SEEK_END) };

	ARRAY_RESERVE(bytes, bytes.count);
	assert_int_equal(pread(fd, bytes.items, bytes.count, 0), bytes.count);
	return bytes;
}

int file_holding(const void *bytes, size_t size)
{
	int fd = memfd_create("fixture", MFD_CLOEXEC);

	assert_int_equal(write(fd, bytes, size), size);
	return fd;
}

uint32_t function_named(struct binary *binary, const char *name)
{
	for (uint32_t i = 0; i < binary_function_count(binary); i++) {
		if (!strcmp(binary_function_name(binary, i), name))
			return i;
	}
	fail_msg("no function is named %s", name);
	return NO_ID;
}
