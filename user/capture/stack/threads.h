/* threads: the targets' threads, as their records show them. */
#pragma once

#include "capture/stack/stack_walk.h"

/* Running totals, of which windows and reports take differences. */
struct thread_totals {
	uint64_t running_ns;  /* on a CPU, less all that the capture cost it outside windows */
	uint64_t window_ns;   /* the cost of the hits in windows */
	uint64_t anchor_hits; /* calls of the functions that are counted all the time */
	uint64_t lock_waits;
};

/* A return that a probe has shown. A page fault in the instructions that are left puts it off. */
struct due_return {
	struct function *function; /* NULL if none is due */
	uint64_t slot, time_ns;
	uint64_t fault_sp; /* of the page fault that it is in, or 0 */
	bool is_at_entry;  /* one hit has shown both */
};

/* A thread's last hit. The plans of several functions can share an instruction. */
struct trap {
	const struct site *sites[4];
	size_t site_count;
	uint64_t sp;
	uint64_t time_ns;	 /* of its latest record */
	struct function *callee; /* that the instruction enters, until that has been handled */
	struct call_record call;
	bool has_called; /* and now it has been */
	struct due_return due;
	uint32_t after_ns; /* the part of its cost that comes after its events */
};

/* A page fault in a function that has not yet come to its entry probe. */
struct early_fault {
	const struct function *function; /* or NULL */
	uint64_t time_ns;
	bool has_ended; /* one that raises a signal does not, and the call may never go on */
};

static inline const struct function *early_fault_function(const struct early_fault *fault)
{
	return fault->has_ended ? fault->function : NULL;
}

struct recorded_thread {
	struct process *process;
	struct frames frames;
	struct snapshot snapshot;
	struct kernel_record *kernel_stack; /* its latest, or NULL */
	bool started;			    /* it has had an event */
	bool stack_known; /* its frames from before the capture have been looked for */
	bool stack_stale; /* calls were missed, so its frames are to be found anew */
	bool after_loss;  /* its next entry may be given the wrong caller */
	bool sampling;	  /* it has had its EVENT_SAMPLING */

	step_array last_path; /* of its last sample, if that was whole */
	uint64_t last_path_ns;

	struct interpreted_stack entry_frames; /* at its last traced entry, which may be deferred */
	struct trap trap;
	struct early_fault early_fault;

	uint64_t running_since_ns; /* 0 while it is scheduled out */
	uint64_t ran_ns, charged_ns, window_ns, anchor_hits, lock_waits;
	struct thread_totals at_report, at_window;

	struct wait_sum sums[WAIT_CAUSE_COUNT]; /* as far as they have been emitted */
	uint64_t summed_since_ns; /* it is known to be in a wait without records, or 0 */
	enum wait_cause wait_cause;
};

/* All zeros is an empty table. */
struct threads {
	ARRAY(struct recorded_thread *) all;
	struct idmap ids;
};

static inline struct recorded_thread *threads_find(const struct threads *threads, uint32_t tid)
{
	uint32_t id = idmap_get(&threads->ids, tid);

	return id == NO_ID ? NULL : threads->all.items[id];
}

struct recorded_thread *threads_add(struct threads *threads, uint32_t tid);
void threads_remove(struct threads *threads, struct recorded_thread *thread); /* frees it */
void threads_done(struct threads *threads);

void thread_set_running(struct recorded_thread *thread, uint64_t time_ns, bool running);

/* What was added to its totals since @mark, which then moves on to @time_ns. */
struct thread_totals thread_advance(const struct recorded_thread *thread, uint64_t time_ns,
				    struct thread_totals *mark);

/* A cost of the capture, which is none of the thread's own time. */
static inline void thread_charge(struct recorded_thread *thread, uint32_t cost_ns)
{
	thread->charged_ns += cost_ns;
	frames_charge(&thread->frames, cost_ns);
}
