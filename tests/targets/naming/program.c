/* Calls two static functions of one name, 10 and 20 times, and then copies its input. */
#include <stdio.h>

#ifndef STEP
#define STEP 1 /* another value gives another build with the same addresses */
#endif

int call_other_twin(int value);

static volatile int sink;

static __attribute__((noinline)) int twin(int value)
{
	return value + STEP;
}

static __attribute__((noinline)) void run_twins(void)
{
	for (int i = 0; i < 10; i++)
		sink = twin(sink);
	for (int i = 0; i < 20; i++)
		sink = call_other_twin(sink);
}

int main(void)
{
	run_twins();
	for (int letter; (letter = getchar()) != EOF; fflush(stdout))
		putchar(letter);
	return 0;
}
