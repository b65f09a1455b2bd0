// Hazard: longjmp drops frames without returning. The next call, even one made with a lower
// stack pointer than the dropped frames had, belongs to the function that called setjmp.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: main>attempt=40 attempt>outer=40 outer>inner=40 inner>bail=20 attempt>recover=20
#include <alloca.h>
#include <setjmp.h>
#include <stdio.h>
#define FN __attribute__((noipa))

static jmp_buf env;

FN void bail(void)
{
	longjmp(env, 1);
}
FN int inner(int x)
{
	if (x & 1)
		bail();
	return 1;
}
FN int outer(int x)
{
	return inner(x) + 1;
}
FN int recover(char *scratch)
{
	return scratch[0] = 100;
}

FN int attempt(int x)
{
	if (setjmp(env))
		return recover(alloca(x & 2 ? 4096 : 1)) + 1;
	return outer(x) + 1;
}

int main(void)
{
	int sum = 0;
	for (int i = 0; i < 40; i++)
		sum += attempt(i);
	if (sum != 20 * 3 + 20 * 101)
		return 1;
	puts("ok");
}
