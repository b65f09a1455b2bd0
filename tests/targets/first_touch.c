/* Spends its time in page faults, just after one function returns and just before another does. */
#include "function.h"

#include <stdio.h>
#include <sys/mman.h>

#define PAGES 100
#define PAGE_SIZE (2L << 20)

static char *base;

FUNCTION char *place(long page)
{
	return base + page * PAGE_SIZE;
}

FUNCTION void touch_after_call(void)
{
	for (long page = 0; page < PAGES; page++)
		*place(page) = 1;
}

FUNCTION void touch_before_return(char *byte, int is_refused)
{
	if (is_refused)
		puts("refused");
	else
		*byte = 1;
}

static void (*volatile toucher)(char *, int) = touch_before_return;

int main(void)
{
	base = mmap(NULL, PAGE_SIZE * 2 * PAGES, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (base == MAP_FAILED)
		return 1;
	madvise(base, PAGE_SIZE * 2 * PAGES, MADV_HUGEPAGE);
	touch_after_call();
	for (long page = PAGES; page < 2L * PAGES; page++)
		toucher(base + page * PAGE_SIZE, 0);
	return 0;
}
