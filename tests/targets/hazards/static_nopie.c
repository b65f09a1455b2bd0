// Hazard: a static, fixed-address executable. Addresses are not file offsets, there is no
// dynamic loader to watch, and libc's hand-written code, aliases and IFUNCs are in the file.
// build: gcc -O2 -g -static -no-pie -fno-pie -o "$OUT" "$SRC"
// edges: main>measure=20 measure>render=20 measure>leaf=20
#include <stdio.h>
#include <string.h>
#define FN __attribute__((noipa))

FN size_t leaf(size_t x)
{
	return x + 1;
}
FN void render(char *text, int n)
{
	memset(text, 'x', n);
	text[n] = 0;
}

FN size_t measure(int n)
{
	char text[256];
	render(text, n);
	return leaf(strlen(text));
}

int main(void)
{
	for (int i = 0; i < 20; i++)
		if (measure(i * 10) != i * 10u + 1)
			return 1;
	puts("ok");
}
