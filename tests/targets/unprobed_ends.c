/* Calls that end, under --exact, where no probe is. */
#include "function.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRESH_BYTES (64L << 20)
#define PAGE_SIZE 4096

static volatile int is_refused, sink;
static int (*volatile compare_text)(const char *, const char *) = strcmp;

FUNCTION void refuse(void)
{
	sink = getppid();
}

/* The child has its frame from before its first event. */
FUNCTION void split(void)
{
	if (is_refused) {
		refuse();
		return;
	}
	sink = fork();
}

FUNCTION void after_split(void)
{
	sink += getppid();
}

FUNCTION int compare_by_pointer(const void *left, const void *right)
{
	return compare_text(left, right);
}

FUNCTION int compare(const void *left, const void *right)
{
	return compare_by_pointer(left, right);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FUNCTION void fill(volatile char *bytes, long size)
{
	if (!size)
		return;
	fill(bytes, 0);
	for (long i = 0; i < size; i += PAGE_SIZE)
		bytes[i] = 1;
}

static void (*volatile filler)(volatile char *, long) = fill;

int main(void)
{
	char words[][2] = { "b", "a" };
	char *fresh =
		mmap(NULL, FRESH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	qsort(words, 2, sizeof(*words), compare);
	filler(fresh, FRESH_BYTES);
	split();
	after_split();
	wait(NULL);
	return 0;
}
