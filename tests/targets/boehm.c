/* Makes garbage for Boehm's collector, for ever. */
#include <gc.h>
#include <stdio.h>

static void *volatile kept[4096];

int main(void)
{
	GC_INIT();
	puts("ready");
	fflush(stdout);
	for (size_t i = 0;; i++)
		kept[i % 4096] = GC_MALLOC(256);
}
