/* Runs two loops from a memfd, as a JIT compiler might, for ever. Its perf map names only one. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "function.h"

/* push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret */
static const unsigned char loop[16] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

FUNCTION void run_code(const char *code)
{
	((void (*)(long))code)(10000000);
	((void (*)(long))(code + sizeof(loop)))(10000000);
	usleep(100);
}

int main(void)
{
	int fd = memfd_create("code", 0);
	const char *code;
	char path[32];
	FILE *map;

	for (int i = 0; i < 2; i++) {
		if (write(fd, loop, sizeof(loop)) < 0)
			return 1;
	}
	code = mmap(NULL, 2 * sizeof(loop), PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (code == MAP_FAILED || !map)
		return 1;
	fprintf(map, "not an entry\n%p %zx compiled loop\r\n", code, sizeof(loop));
	fclose(map);
	puts("ready");
	fflush(stdout);
	for (;;)
		run_code(code);
}
