/* A library whose layout depends on PADDING, so that two builds have their code in other places. */
#include "function.h"

#ifndef PADDING
#define PADDING 0
#endif

long plugin_work(void);

FUNCTION long plugin_leaf(long sum)
{
	__asm__ volatile(".rept %c0; movabs $0, %%r11; .endr" : : "i"(PADDING) : "r11");
	return sum + 1 + PADDING;
}

long plugin_work(void)
{
	long sum = 0;

	for (int i = 0; i < 10; i++)
		sum = plugin_leaf(sum);
	return sum;
}
