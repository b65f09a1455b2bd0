/* A page of counters that a benchmark reads from outside: the file that METER names, if any. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#define METER_BYTES 4096

static inline __attribute__((always_inline)) volatile long *meter_open(void)
{
	const char *path = getenv("METER");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	void *page = mmap(NULL, METER_BYTES, PROT_READ | PROT_WRITE,
			  path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);

	if (page == MAP_FAILED)
		exit(1);
	return page;
}
