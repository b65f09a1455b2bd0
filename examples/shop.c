/*
 * A pretend server for docs/getting-started.md and docs/recipes.md. It has three faults to find: a
 * request that is sometimes slow, a lock that is held too long, and with -DV2 a regression.
 *
 *	cc -g -pthread -o shop examples/shop.c
 *	./shop [REQUESTS]
 *
 * Without a number it runs until it is killed. Do not optimise it, or the calls will be inlined.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROWS 4
#define CACHE_LIFE 25

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static long stock;

/* Stands in for computing. A macro, so that the time is its user's OWN. */
#define WORK(steps) for (volatile int step = 0; step < (steps); step++)

static long parse_request(long request)
{
	WORK(50000);
	return request;
}

/* Stands in for waiting on another server. */
static void ask_supplier(void)
{
	poll(NULL, 0, 40);
}

static void find_price(long item)
{
	if (item % CACHE_LIFE == 0)
		ask_supplier();
}

static void reserve_item(void)
{
	pthread_mutex_lock(&stock_lock);
	stock--;
	pthread_mutex_unlock(&stock_lock);
}

static void render_row(long request)
{
#ifdef V2
	parse_request(request);
#endif
	(void)request;
	WORK(30000);
}

static void handle_request(long request)
{
	find_price(parse_request(request));
	reserve_item();
	for (int row = 0; row < ROWS; row++)
		render_row(request);
}

static void next_request(void)
{
	usleep(4000);
}

/* Stands in for a slow write. */
static void save_stock(void)
{
	usleep(15000);
}

static void restock(void)
{
	pthread_mutex_lock(&stock_lock);
	stock += 100;
	save_stock();
	pthread_mutex_unlock(&stock_lock);
}

static void *restocker(void *unused)
{
	for (;;) {
		usleep(100000);
		restock();
	}
	return unused;
}

int main(int argc, char **argv)
{
	long requests = argc > 1 ? strtol(argv[1], NULL, 10) : -1;
	pthread_t thread;
	int err = pthread_create(&thread, NULL, restocker, NULL);

	if (err) {
		fprintf(stderr, "shop: cannot start a thread: %s\n", strerror(err));
		return EXIT_FAILURE;
	}
	pthread_setname_np(thread, "restocker");
	for (long request = 1; requests < 0 || request <= requests; request++) {
		next_request();
		handle_request(request);
	}
	printf("served %ld requests\n", requests);
	return EXIT_SUCCESS;
}
