/* Spends its time in page faults, each a few instructions away from a call or a return. */
#include "function.h"

#include <stdio.h>
#include <sys/mman.h>

#define PAGES 50
#define PAGE_SIZE (2L << 20)
#define TOUCHERS 5

static char *next_page;

FUNCTION char *place(void)
{
	/* A call that never happens, so that it does not end at its entry. */
	if (!next_page)
		puts("no pages");
	return (next_page += PAGE_SIZE) - PAGE_SIZE;
}

FUNCTION void touch_after_call(void)
{
	for (long page = 0; page < PAGES; page++)
		*place() = 1;
}

FUNCTION void touch_before_return(char *byte, int is_refused)
{
	if (is_refused)
		puts("refused");
	else
		*byte = 1;
}

FUNCTION void touch_before_entry_probe(char *byte, int is_refused)
{
	*(volatile char *)byte = 1;
	if (is_refused)
		puts("refused");
}

FUNCTION void touch_in_single_step(char *byte, int value)
{
	*byte = (char)value;
}

FUNCTION void touch_and_nothing_else(char *byte)
{
	*byte = 1;
}

static void (*volatile touchers[])(char *, int) = { touch_before_return, touch_before_entry_probe,
						    touch_in_single_step };

int main(void)
{
	next_page = mmap(NULL, PAGE_SIZE * TOUCHERS * PAGES, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (next_page == MAP_FAILED)
		return 1;
	madvise(next_page, PAGE_SIZE * TOUCHERS * PAGES, MADV_HUGEPAGE);
	touch_after_call();
	for (long page = 0; page < PAGES; page++) {
		for (size_t i = 0; i < sizeof(touchers) / sizeof(*touchers); i++)
			touchers[i](place(), 0);
		touch_and_nothing_else(place());
	}
	return 0;
}
