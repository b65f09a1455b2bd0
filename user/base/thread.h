#pragma once

#include <pthread.h>
#include <stdbool.h>

#define SMALL_STACK_BYTES (64 * 1024UL)

/* For jobs that mostly wait in the kernel, of which there can be thousands. */
static inline bool start_small_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	bool started;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
	started = !pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return started;
}
