#include "capture/counting.h"

#define MAX_SIGNATURE_DEPTH 256
#define LEAST_GAPS 20
#define MAX_COST_DRIFT 2.2

void counting_done(struct counting *counting)
{
	estimator_free(counting->estimator);
	ARRAY_FREE(counting->hits);
}

void counting_begin_window(struct counting *counting, const volatile struct window_state *window)
{
	counting->window = window;
	counting->in_second_half = false;
	counting->hits.count = 0;
	ARRAY_FOREACH(thread, counting->threads->all)
		thread_advance(*thread, window->start_ns, &(*thread)->at_window);
}

void counting_add_hit(struct counting *counting, struct window_hit hit)
{
	if (counting->window)
		ARRAY_PUSH(counting->hits, hit);
}

static int compare_hits(const void *left, const void *right)
{
	const struct window_hit *a = left, *b = right;

	return COMPARE(a->function, b->function) ?: COMPARE(a->caller, b->caller);
}

static void end_half_for(struct counting *counting, struct recorded_thread *thread,
			 uint64_t time_ns)
{
	struct thread_totals added = thread_advance(thread, time_ns, &thread->at_window);
	struct window_half half = { .tid = thread->frames.tid,
				    .is_second = counting->in_second_half,
				    .running_ns = added.running_ns,
				    .anchor_hits = added.anchor_hits,
				    .cost_factor = counting->cost_factor };
	ARRAY(struct window_hits) sums = { 0 };

	if (!added.running_ns)
		return;
	ARRAY_FOREACH(hit, counting->hits) {
		if (hit->tid != half.tid)
			continue;
		if (!sums.count || ARRAY_LAST(sums).function != hit->function ||
		    ARRAY_LAST(sums).caller != hit->caller)
			ARRAY_PUSH(sums, (struct window_hits){ hit->function, hit->caller, 0 });
		ARRAY_LAST(sums).hits++;
	}
	half.hits = sums.items;
	half.hit_count = sums.count;
	estimator_add_half(counting->estimator, &half);
	ARRAY_FREE(sums);
}

static int compare_gaps(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Among hot functions, the shortest times from one's hit to another's are all probe. */
static void follow_cost(struct counting *counting)
{
	u64_array gaps = { 0 };
	double factor = 0;

	for (size_t i = 1; i < counting->hits.count; i++) {
		const struct window_hit *hit = &counting->hits.items[i], *before = hit - 1;

		if (hit->tid == before->tid && hit->function != before->function && hit->emulated &&
		    before->emulated)
			ARRAY_PUSH(gaps, hit->time_ns - before->time_ns);
	}
	ARRAY_SORT(gaps, compare_gaps);
	if (gaps.items && gaps.count >= LEAST_GAPS &&
	    gaps.items[gaps.count * 3 / 4] < 2 * gaps.items[gaps.count / 4])
		factor =
			(double)gaps.items[gaps.count / 4] / hit_cost_ns(counting->costs->emulated);
	if (factor > 1 / MAX_COST_DRIFT && factor < MAX_COST_DRIFT)
		counting->cost_factor += (factor - counting->cost_factor) / 3;
	ARRAY_FREE(gaps);
}

static void end_half(struct counting *counting, uint64_t time_ns)
{
	follow_cost(counting);
	ARRAY_SORT(counting->hits, compare_hits);
	ARRAY_FOREACH(thread, counting->threads->all)
		end_half_for(counting, *thread, time_ns);
	counting->hits.count = 0;
	counting->in_second_half = true;
}

void counting_pass_time(struct counting *counting, uint64_t time_ns)
{
	const volatile struct window_state *window = counting->window;

	if (window && !counting->in_second_half && window->middle_ns &&
	    time_ns >= window->middle_ns)
		end_half(counting, window->middle_ns);
	if (window && time_ns >= window->end_ns) {
		end_half(counting, window->end_ns);
		counting->window = NULL;
	}
}

void counting_add_sample(struct counting *counting, uint32_t tid, struct path path)
{
	uint32_t functions[MAX_SIGNATURE_DEPTH];
	size_t count = MIN(path.count, MAX_SIGNATURE_DEPTH);

	for (size_t i = 0; i < count; i++)
		functions[i] = function_id(path.steps[path.count - 1 - i].function,
					   counting->tally->emitter->catalog);
	estimator_add_sample(counting->estimator, tid, functions, count);
}

static void report(struct counting *counting, struct recorded_thread *thread, uint64_t time_ns,
		   bool ended)
{
	struct thread_totals added = thread_advance(thread, time_ns, &thread->at_report);
	struct progress progress = {
		.tid = thread->frames.tid,
		.start_ns = counting->reported_ns,
		.end_ns = time_ns,
		.own_ns = added.running_ns - MIN(added.window_ns, added.running_ns),
		.anchor_hits = added.anchor_hits,
		.ended = ended,
	};

	if (thread->sampling)
		estimator_add_progress(counting->estimator, &progress);
}

void counting_report(struct counting *counting, struct recorded_thread *ended, uint64_t time_ns)
{
	if (ended) {
		report(counting, ended, time_ns, true);
		return;
	}
	ARRAY_FOREACH(thread, counting->threads->all)
		report(counting, *thread, time_ns, false);
	counting->reported_ns = time_ns;
}

static void take_estimate(void *context, const struct estimate *estimate)
{
	const struct counting *counting = context;
	struct function *function = counting->arming->functions.items[estimate->function];
	struct catalog *catalog = counting->tally->emitter->catalog;
	struct estimate named = *estimate;

	named.function = function_id(function, catalog);
	if (estimate->unbounded)
		catalog_mark_function(catalog, named.function, FUNCTION_UNMEASURED,
				      "too hot to count, with no cooler function to compare it to; "
				      "--func counts it at any cost");
	else
		tally_add(counting->tally, &named);
}

void counting_settle(struct counting *counting)
{
	estimator_settle(counting->estimator, (struct estimate_sink){ take_estimate, counting });
}
