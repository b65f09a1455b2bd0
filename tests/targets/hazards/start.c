// Hazard: _start is never called: the top of its stack holds argc, which a uretprobe takes
// for a return address and overwrites. Code also runs before main and after exit, and the
// frames open at exit never return.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: *>before=1 before>leaf=1 *>main=1 main>count_args=1 main>finish=1 finish>leaf=1 *>after=1 after>leaf=1
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define FN __attribute__((noipa))

static int stage;

FN int leaf(int x)
{
	return x + 1;
}
FN __attribute__((constructor)) void before(void)
{
	stage = leaf(stage);
}
FN void finish(void)
{
	stage = leaf(stage);
	exit(0);
}

FN void after(void)
{
	if (leaf(stage) != 3)
		_exit(2);
	puts("ok");
}

FN int count_args(char **argv)
{
	int n = 0;
	while (argv[n])
		n++;
	return n;
}

int main(int argc, char **argv)
{
	if (count_args(argv) != argc)
		return fprintf(stderr, "argc is %d\n", argc), 1;
	atexit(after);
	finish();
}
