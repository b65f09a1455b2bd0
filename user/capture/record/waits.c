#include "capture/record/waits.h"

#include "base/clock.h"
#include "capture/record/hits.h"
#include "capture/record/lifecycle.h"

_Static_assert(WEIGHT_UNIT == WAIT_WEIGHT_UNIT, "a record's weight is the event's");

/*
 * A long wait that was picked with the small chance of the short ones around it would outweigh them
 * all. It can stand for no more time than has been summed.
 */
static void limit_surprise(struct recorded_thread *thread, uint64_t end_ns)
{
	const struct wait_sum *sum = &thread->sums[thread->wait_cause];
	uint64_t length_ns = end_ns - MIN(thread->frames.last_ns, end_ns);

	if (is_surprising(sum, length_ns))
		frames_limit_weight(&thread->frames, sum->time_ns * WEIGHT_UNIT / length_ns);
}

void waits_resume(struct recorded_thread *thread, uint64_t time_ns)
{
	limit_surprise(thread, time_ns);
	thread_set_running(thread, time_ns, true);
	frames_in(&thread->frames, time_ns, NO_WAKER, 0);
}

static void begin_wait(struct recorder *recorder, struct recorded_thread *thread,
		       const struct wait_record *record, uint64_t time_ns)
{
	const struct record *head = &record->call.head;
	struct suspension wait = { .sp = record->call.sp,
				   .cause = record->cause,
				   .is_picked =
					   head->kind == RECORD_OUT && head->flags & RECORD_PICKED,
				   .weight = record->weight };
	/* Then its stack is only for its spot. */
	bool knows_frames = head->kind == RECORD_OUT &&
			    !(head->flags & (RECORD_PICKED | RECORD_FOUND)) &&
			    thread->stack_known && !thread->stack_stale;

	if (head->flags & RECORD_FOUND)
		SWAP(thread->snapshot, recorder->found_stack);
	wait.path = path_of_wait(&recorder->paths, thread, record);
	spotting_emit(&recorder->spotting, thread, head, wait.path);
	if (knows_frames)
		wait.path = (struct path){ 0 };
	if (!wait_is_imposed(wait.cause) && head->kind == RECORD_OUT)
		recorder_sight(recorder, wait.path);
	thread->summed_since_ns = 0;
	thread->wait_cause = wait.cause;
	thread->lock_waits += wait.cause == WAIT_LOCK;
	thread_set_running(thread, time_ns, false);
	frames_out(&thread->frames, time_ns, wait);
}

void waits_record_out(struct recorder *recorder, struct recorded_thread *thread,
		      const struct wait_record *record)
{
	thread_charge(thread, recorder->costs.recorded_wait_ns);
	begin_wait(recorder, thread, record, record->call.head.time_ns);
}

static void on_woken(struct recorder *recorder, struct recorded_thread *thread,
		     const struct wake_record *record)
{
	const struct wake_up *wake_up = &record->wake_up;
	uint64_t time_ns = record->head.time_ns;
	uint64_t runnable_ns = time_ns - MIN(wake_up->time_ns, time_ns);
	uint32_t waker = wake_up->tid == WOKEN_BY_INTERRUPT
				 ? WAKER_INTERRUPT
				 : wakers_add(&recorder->emitter.catalog->wakers, wake_up->tid,
					      wake_up->comm);

	limit_surprise(thread, time_ns);
	thread_set_running(thread, time_ns, true);
	frames_in(&thread->frames, time_ns, waker,
		  MIN((runnable_ns + NS_PER_US / 2) / NS_PER_US, UINT32_MAX));
}

static void on_present(struct recorder *recorder, struct recorded_thread *thread,
		       const struct wait_record *record)
{
	if (thread->started)
		return;
	if (record->call.head.flags & RECORD_OFF_CPU)
		begin_wait(recorder, thread, record, thread->frames.last_ns);
	else
		waits_resume(thread, thread->frames.last_ns);
}

static void add_sum(struct recorder *recorder, struct recorded_thread *thread,
		    enum wait_cause cause, uint64_t time_ns, uint32_t count)
{
	hits_end_trap(recorder, thread);
	lifecycle_follow_sampling(recorder, thread);
	recorder->totals.summed_waits += count;
	thread->lock_waits += cause == WAIT_LOCK ? count : 0;
	frames_add_waits(&thread->frames, cause, time_ns, count);
}

static void on_sum(struct recorder *recorder, struct recorded_thread *thread,
		   const struct sum_record *record)
{
	struct wait_sum *known = &thread->sums[record->head.site];
	int64_t time_ns = (int64_t)(record->sum.time_ns - known->time_ns);
	int32_t count = (int32_t)(record->sum.count - known->count);

	if (!thread->started)
		waits_resume(thread, thread->frames.last_ns);
	/* It may be late. What it adds during a recorded wait is in the next one too. */
	if (time_ns < 0 || count < 0 || !(time_ns || count) || thread->frames.out)
		return;
	*known = record->sum;
	if (thread->running_since_ns)
		thread->running_since_ns += time_ns;
	thread_charge(thread, MIN((uint64_t)count * recorder->costs.summed_wait_ns, NS_PER_S));
	add_sum(recorder, thread, record->head.site, time_ns, count);
}

static void on_summed_out(struct recorder *recorder, struct recorded_thread *thread,
			  const struct wait_record *record)
{
	if (!thread->started)
		waits_resume(thread, thread->frames.last_ns);
	thread->summed_since_ns = record->call.head.time_ns;
	thread->wait_cause = record->cause;
	thread_charge(thread, recorder->costs.recorded_wait_ns);
	thread_set_running(thread, thread->summed_since_ns, false);
}

void waits_record(struct recorder *recorder, struct recorded_thread *thread,
		  const struct record *record)
{
	if (record->kind == RECORD_PRESENT) {
		on_present(recorder, thread, (const struct wait_record *)record);
	} else if (record->kind == RECORD_WAIT_SUM) {
		on_sum(recorder, thread, (const struct sum_record *)record);
	} else if (record->kind == RECORD_SUMMED_OUT) {
		on_summed_out(recorder, thread, (const struct wait_record *)record);
	} else if (record->kind == RECORD_SUMMED_IN) {
		thread->summed_since_ns = 0;
		thread_set_running(thread, record->time_ns, true);
	} else if (record->flags & RECORD_WOKEN) {
		on_woken(recorder, thread, (const struct wake_record *)record);
	} else {
		waits_resume(thread, record->time_ns);
	}
	thread->started = true;
}

void waits_cut_short(struct recorder *recorder, struct recorded_thread *thread, uint64_t time_ns)
{
	limit_surprise(thread, time_ns);
	if (thread->summed_since_ns && thread->summed_since_ns < time_ns)
		add_sum(recorder, thread, thread->wait_cause, time_ns - thread->summed_since_ns, 1);
	thread->summed_since_ns = 0;
}

void recorder_locate_threads(struct recorder *recorder)
{
	kernel_locate_threads(recorder->kernel);
	/* Had it been summed, it would now have a record. So have those that it stood for. */
	ARRAY_FOREACH(thread, recorder->threads.all) {
		struct frames *frames = &(*thread)->frames;

		if (frames->last_ns + LONG_WAIT_NS <= kernel_drained_ns(recorder->kernel))
			frames_limit_weight(frames, 0);
	}
}
