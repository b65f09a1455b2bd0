/* A shared library with a constructor, or with -DPROGRAM the program that uses it. */
#include "function.h"

int library_call(int value);

#ifdef PROGRAM
int main(void)
{
	int sum = 0;

	for (int i = 0; i < 50; i++)
		sum = library_call(sum);
	return sum != 100;
}
#else
static int increment;

FUNCTION int helper(int value)
{
	return value + 1;
}

FUNCTION __attribute__((constructor)) void set_up(void)
{
	increment = helper(0);
}

int library_call(int value)
{
	return helper(value) + increment;
}
#endif
