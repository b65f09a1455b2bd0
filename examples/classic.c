/*
 * The classic example for Erlang's fprof, in C:
 *
 *	test(N) ->
 *		List = lists:map(fun divisors/1, lists:seq(1, N)),
 *		lists:splitwith(fun(X) -> X =< 64 end, List).
 *
 * map() has CNT 1001: one call from test(), and 1000 from itself, which add no ACC. Build it with
 * -O0, as "make demo" does, or the compiler will inline the calls and make a loop of the recursion.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define LENGTH 1000
#define SCALE 30

struct list {
	int head;
	const struct list *tail;
};

struct split {
	int taken;
	const struct list *rest;
};

/* One list from seq(), and one from map(). */
static struct list cells[2 * LENGTH];
static size_t cells_used;

static const struct list *cons(int head, const struct list *tail)
{
	cells[cells_used] = (struct list){ head, tail };
	return &cells[cells_used++];
}

static const struct list *seq(int first, int last)
{
	const struct list *list = NULL;

	for (int number = last; number >= first; number--)
		list = cons(number, list);
	return list;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static const struct list *map(int (*function)(int), const struct list *list)
{
	int head;

	if (!list)
		return NULL;
	head = function(list->head);
	return cons(head, map(function, list->tail));
}

static struct split splitwith(bool (*predicate)(int), const struct list *list)
{
	struct split split = { .rest = list };

	for (; split.rest && predicate(split.rest->head); split.rest = split.rest->tail)
		split.taken++;
	return split;
}

/* By trial, so that a call takes much longer than the probes that time it. */
static int divisors(int number)
{
	int count = 0;

	for (int divisor = 1; divisor <= SCALE * number; divisor++)
		count += SCALE * number % divisor == 0;
	return count;
}

static bool is_small(int number)
{
	return number <= 64;
}

static struct split test(int length)
{
	return splitwith(is_small, map(divisors, seq(1, length)));
}

int main(void)
{
	printf("the first %d of %d numbers have few divisors\n", test(LENGTH).taken, LENGTH);
	return EXIT_SUCCESS;
}
