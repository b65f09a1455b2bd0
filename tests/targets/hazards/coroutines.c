// Hazard: swapcontext switches stacks in mid-call, so one thread's returns are not
// last-in-first-out. One list of pending returns per thread resumes the wrong caller.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: main>resume=42 *>adder=1 *>doubler=1 adder>add_step=20 doubler>double_step=20 add_step>yield=20 double_step>yield=20
#include <stdio.h>
#include <ucontext.h>
#define FN __attribute__((noipa))

static ucontext_t scheduler, context[2];
static char stacks[2][64 * 1024];
static long result[2];

FN long yield(int id, long x)
{
	swapcontext(&context[id], &scheduler);
	return x;
}
FN int resume(int id)
{
	return swapcontext(&scheduler, &context[id]) == 0;
}
FN long add_step(long x)
{
	return yield(0, x) + 3;
}
FN long double_step(long x)
{
	return yield(1, x) * 2;
}

FN void adder(void)
{
	long x = 0;
	for (int i = 0; i < 20; i++)
		x = add_step(x);
	result[0] = x;
}

FN void doubler(void)
{
	long x = 1;
	for (int i = 0; i < 20; i++)
		x = double_step(x);
	result[1] = x;
}

int main(void)
{
	for (int id = 0; id < 2; id++) {
		getcontext(&context[id]);
		context[id].uc_stack =
			(stack_t){ .ss_sp = stacks[id], .ss_size = sizeof stacks[id] };
		context[id].uc_link = &scheduler;
		makecontext(&context[id], id ? doubler : adder, 0);
	}
	for (int i = 0; i < 42; i++)
		if (!resume(i & 1))
			return 2;
	if (result[0] != 60 || result[1] != 1 << 20)
		return fprintf(stderr, "wrong results %ld %ld\n", result[0], result[1]), 1;
	puts("ok");
}
