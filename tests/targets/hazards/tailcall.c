// Hazard: functions leave by a jump: direct, conditional (taken or not), indirect, into libc,
// and 200 times in a row on one stack slot. The return address names the wrong caller.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: main>direct=20 direct>inc=20 main>conditional=20 conditional>inc=10 main>indirect=20 indirect>inc=10 indirect>dec=10 main>to_libc=20 main>even=1 even>odd=100 odd>even=100 main>dec=20
#include <stdio.h>
#include <string.h>
#define FN __attribute__((noipa))

FN int inc(int x)
{
	return x + 1;
}
FN int dec(int x)
{
	return x - 1;
}
int (*table[2])(int) = { inc, dec };

FN int direct(int x)
{
	return inc(2 * x);
}
FN int indirect(int x)
{
	return table[x & 1](x);
}
FN size_t to_libc(const char *text)
{
	return strlen(text);
}

int conditional(int x); // odd: inc(x), even: 0
__asm__(".text; .globl conditional; .type conditional,@function; conditional: .cfi_startproc\n"
	"   test $1,%edi; jnz inc\n"
	"   xor %eax,%eax; ret\n"
	".cfi_endproc; .size conditional,.-conditional\n");

int odd(int n);
FN int even(int n)
{
	return n == 0 ? 1 : odd(n - 1);
}
FN int odd(int n)
{
	return n == 0 ? 0 : even(n - 1);
}

int main(void)
{
	for (int i = 0; i < 20; i++) {
		if (direct(i) != 2 * i + 1 || indirect(i) != (i ^ 1))
			return 1;
		if (conditional(i) != (i & 1 ? i + 1 : 0))
			return 2;
		if (to_libc("four") != 4 || dec(i) != i - 1)
			return 3; // dec: same slot, but a new call
	}
	if (!even(200))
		return 4;
	puts("ok");
}
