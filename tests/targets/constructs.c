/*
 * What compilers turn into unusual code, as C or as C++. The program counts its own calls, and
 * prints each edge as "caller callee count". Build it with -fno-builtin, so that libc is called.
 */
#include <alloca.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline, used))
#else
#define FUNCTION __attribute__((noipa, used))
#endif

#ifndef ROUNDS
#define ROUNDS 60
#endif
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

struct __attribute__((aligned(32))) edge {
	const char *caller, *callee;
	volatile long count;
};

#define NOTE(caller, callee)                                                                       \
	({                                                                                         \
		static struct edge edge_                                                           \
			__attribute__((section("edges"), used)) = { caller, callee, 0 };           \
		edge_.count = edge_.count + 1;                                                     \
	})
#define CALL(callee, ...) (NOTE(__func__, #callee), callee(__VA_ARGS__))

#ifdef __cplusplus
extern "C" {
#endif

extern struct edge first_edge[] __asm__("__start_edges"), edges_end[] __asm__("__stop_edges");

static volatile int sink;
static jmp_buf way_back;

FUNCTION int twice(int x)
{
	sink = x;
	return 2 * x;
}

FUNCTION int thrice(int x)
{
	sink = -x;
	return 3 * x;
}

FUNCTION int switches(int x)
{
	switch (x % 9) {
	case 0:
		return CALL(twice, x);
	case 1:
		return CALL(thrice, x) + 1;
	case 2:
		sink = 2;
		__attribute__((fallthrough));
	case 3:
		return CALL(twice, x + sink) ^ 5;
	case 4:
		return x << 3;
	case 5:
		return CALL(thrice, x - 1);
	case 7:
		return sink / 7;
	default:
		return -1;
	}
}

FUNCTION int switches_without_frame(int x)
{
	switch (x & 7) {
	case 0:
		return CALL(twice, x);
	case 1:
		return x * sink;
	case 2:
		return CALL(thrice, x);
	case 3:
		return x ^ sink;
	case 4:
		return CALL(switches, x);
	case 5:
		return x - sink;
	default:
		return 0;
	}
}

FUNCTION int interprets(const char *code, int x)
{
	static const void *const labels[] = { &&stop, &&add, &&call };

	goto *labels[*code++ - '0'];
add:
	x += 3;
	goto *labels[*code++ - '0'];
call:
	x = CALL(twice, x) % 1000;
	goto *labels[*code++ - '0'];
stop:
	return x;
}

int is_odd(int x);

FUNCTION int is_even(int x)
{
	return x ? CALL(is_odd, x - 1) : 1;
}

FUNCTION int is_odd(int x)
{
	return x ? CALL(is_even, x - 1) : 0;
}

/* Its caller counts, so that nothing comes between the test and the jump. */
FUNCTION int jumps_if(int x)
{
	return x & 1 ? thrice(x) : 0;
}

FUNCTION int jumps_by_pointer(int x)
{
	static int (*volatile const targets[])(int) = { twice, thrice };

	if (x & 1)
		NOTE(__func__, "thrice");
	else
		NOTE(__func__, "twice");
	return targets[x & 1](x);
}

FUNCTION __attribute__((cold)) void complains(int x)
{
	sink = x + 7;
}

FUNCTION int has_cold_part(int x)
{
	int result = CALL(twice, x);

	if (x % 16 == 3) {
		CALL(complains, x);
		result += CALL(thrice, result);
	}
	return result + 1;
}

FUNCTION int sums(int count, ...)
{
	va_list arguments;
	double total = 0;

	va_start(arguments, count);
	while (count--)
		total += va_arg(arguments, double);
	va_end(arguments);
	return CALL(twice, (int)total);
}

FUNCTION int grows_its_frame(int x)
{
	char *bytes = (char *)alloca(x + 1);

	CALL(memset, bytes, 1, x + 1);
	return CALL(thrice, bytes[x]) + bytes[0];
}

FUNCTION int has_big_frame(int x)
{
	volatile char bytes[300000];

	bytes[x] = 1;
	return CALL(twice, x) + bytes[x];
}

FUNCTION int has_aligned_frame(int x)
{
	volatile int aligned __attribute__((aligned(128))) = x;

	return CALL(thrice, aligned) + aligned;
}

FUNCTION __attribute__((noreturn)) void escapes(void)
{
	longjmp(way_back, 1);
}

FUNCTION int descends(int depth)
{
	if (!depth)
		CALL(escapes);
	sink = CALL(descends, depth - 1);
	return sink;
}

FUNCTION int comes_back(int x)
{
	if (setjmp(way_back))
		return CALL(twice, 4);
	return CALL(descends, x % 4) + 1;
}

/* What libc calls back belongs to the function that called libc. */
FUNCTION int compares(const void *left, const void *right)
{
	NOTE("sorts", "compares");
	NOTE(__func__, "strcmp");
	return strcmp((const char *)left, (const char *)right);
}

FUNCTION size_t measures(const char *text)
{
	return CALL(strlen, text);
}

FUNCTION int sorts(int x)
{
	static const char words[][8] = { "pear", "fig", "quince", "apple", "lime" };
	char *copy = (char *)CALL(malloc, sizeof(words));
	size_t length;

	CALL(memcpy, copy, words, sizeof(words));
	CALL(qsort, copy, 1 + x % LENGTH(words), sizeof(words[0]), compares);
	length = CALL(measures, copy);
	CALL(free, copy);
	return (int)length;
}

#ifdef __cplusplus
FUNCTION void cleans_up(const int *x)
{
	NOTE("passes_on", "cleans_up");
	sink = *x;
}

FUNCTION int throws(int x)
{
	if (x % 3)
		throw x;
	return x;
}

FUNCTION int passes_on(int x)
{
	int guarded __attribute__((cleanup(cleans_up))) = x;

	return CALL(throws, guarded) + 1;
}

FUNCTION int catches(int x)
{
	try {
		return CALL(passes_on, x) + 1;
	} catch (int thrown) {
		return CALL(twice, thrown);
	}
}
#endif

FUNCTION __attribute__((noreturn)) void finishes(long total)
{
	printf("%ld\n", total);
	for (const struct edge *edge = first_edge; edge != edges_end; edge++)
		printf("%s %s %ld\n", edge->caller, edge->callee, edge->count);
	exit(0);
}

#ifdef __cplusplus
}
#endif

int main(void)
{
	long total = 0;

	for (int i = 0; i < ROUNDS; i++) {
		total += CALL(switches, i);
		total += CALL(switches_without_frame, i);
		total += CALL(interprets, &"1212210"[i % 7], i);
		total += CALL(is_even, i % 7);
		if (i & 1)
			NOTE("jumps_if", "thrice");
		total += CALL(jumps_if, i);
		total += CALL(jumps_by_pointer, i / 3);
		total += CALL(has_cold_part, i);
		total += CALL(sums, 3, 1.5, 2.5, (double)i);
		total += CALL(grows_its_frame, i * 100);
		total += CALL(has_big_frame, i);
		total += CALL(has_aligned_frame, i);
		total += CALL(comes_back, i);
		total += CALL(sorts, i);
#ifdef __cplusplus
		total += CALL(catches, i);
#endif
	}
	CALL(finishes, total);
}
