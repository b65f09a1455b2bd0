// Hazard: recursion 1000 deep, direct and mutual. The kernel keeps only 64 pending
// uretprobes per thread, and a fixed-size shadow stack overflows.
// build: gcc -O2 -g -fno-optimize-sibling-calls -o "$OUT" "$SRC"
// edges: main>down=1 down>down=999 down>leaf=1 main>ping=1 ping>pong=500 pong>ping=499 main>fib=1 fib>fib=176 main>leaf=1
#include <stdio.h>
#define FN __attribute__((noipa))

int pong(int n);
FN int leaf(int x)
{
	return x;
}
FN int down(int n)
{
	return n == 1 ? leaf(1) : down(n - 1) + n;
}
FN int ping(int n)
{
	return pong(n - 1) + 1;
}
FN int pong(int n)
{
	return n == 1 ? 2 : ping(n - 1) + 2;
}
FN int fib(int n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

int main(void)
{
	if (down(1000) != 500500 || ping(1000) != 1500 || fib(10) != 55 || leaf(3) != 3)
		return 1;
	puts("ok");
}
