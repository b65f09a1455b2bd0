// Hazard: symbols are not functions. The optimiser adds .isra/.part/.constprop clones (real
// functions) and .cold parts (entered by a jump, with no return address on top of the
// stack); an alias gives one address two names. Clone names are those of gcc 12.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: main>area.isra.0=100 main>scale.constprop.0=100 main>checked=100 checked>complain=10 checked>twice=100 main>twice=100 main>front=100 front>lookup.part.0=25
#include <stdio.h>
#define FN __attribute__((noipa))
#define CLONABLE static __attribute__((noinline))

struct box {
	long pad[6], w, h;
};
static volatile long sink, complaints;

CLONABLE long area(const struct box *b)
{
	return b->w * b->h;
}
CLONABLE long scale(long x, long factor)
{
	sink = x;
	return x * factor;
}

FN long twice(long x)
{
	return 2 * x;
}
long twice_alias(long) __attribute__((weak, alias("twice")));

FN __attribute__((cold)) void complain(void)
{
	complaints++;
}
FN long checked(long x)
{
	volatile long saved[2] = { x, x }; // on top of the stack while checked.cold runs
	if (x % 10 == 0) {
		complain();
		saved[0] += 1000;
		saved[1] += 1000;
	}
	return twice(saved[0]) + saved[1];
}

#define STIR                                                                                       \
	sink += x;                                                                                 \
	sink ^= x;                                                                                 \
	sink *= 3;                                                                                 \
	sink -= x;
long lookup(long x)
{ // the test is inlined into front; the rest becomes lookup.part.0
	if (__builtin_expect(x & 3, 1))
		return 0;
	STIR STIR STIR STIR STIR STIR return x;
}
FN long front(long x)
{
	return lookup(x) + 1;
}

int main(void)
{
	long sum = 0;
	for (long i = 0; i < 100; i++) {
		struct box b = { .w = i, .h = i & 1 };
		sum += area(&b) + scale(i, 7) + checked(i) + twice_alias(i) + front(i);
	}
	if (sum != 2500 + 34650 + 44850 + 9900 + 1300 || complaints != 10)
		return 1;
	puts("ok");
}
