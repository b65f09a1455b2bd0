/* wakers: the threads that ended other threads' waits, targets or not, and the names of causes. */
#pragma once

#include "base/alloc.h"
#include "base/idmap.h"
#include "wait_causes.h"

/* The values are stored in files. */
enum {
	NO_WAKER,
	WAKER_INTERRUPT, /* a timer, a device or the network stack */
	FIRST_WAKER
};

#define WAKER_COMM_LENGTH 15
#define WAKERS_WITH_TIDS 4096 /* further ones are known by name alone */
#define WAKERS_MAX 8192	      /* and then as NO_WAKER */

struct waker {
	uint32_t tid; /* 0 for any thread of that name */
	char comm[WAKER_COMM_LENGTH + 1];
};

/* All zeros is an empty one. */
struct wakers {
	ARRAY(struct waker) list;
	struct idmap ids;
};

/* Finds or adds. @comm need not end if it has its full length. */
uint32_t wakers_add(struct wakers *wakers, uint32_t tid, const char *comm);
/* NULL unless @waker is a thread. */
const struct waker *wakers_get(const struct wakers *wakers, uint32_t waker);
/* Such as "worker (tid 812)" or "an interrupt", with the target's own bytes. The caller frees it.
 */
char *wakers_describe(const struct wakers *wakers, uint32_t waker);
void wakers_done(struct wakers *wakers);

static inline size_t wakers_end(const struct wakers *wakers)
{
	return FIRST_WAKER + wakers->list.count;
}

const char *wait_cause_name(enum wait_cause cause);  /* one word, for programs: "page_fault" */
const char *wait_cause_label(enum wait_cause cause); /* for people: "network or pipe" */
