#include "capture/record/estimator_feed.h"

#include <string.h>

#define MAX_SIGNATURE_DEPTH 256
#define LEAST_GAPS 10
#define MAX_COST_DRIFT 2.2

void feed_done(struct estimator_feed *feed)
{
	estimator_free(feed->estimator);
	ARRAY_FREE(feed->cost_ratios);
	ARRAY_FREE(feed->watched);
	idmap_clear(&feed->watched_numbers);
	idmap_clear(&feed->programs);
	idmap_clear(&feed->uses);
}

void feed_begin_window(struct estimator_feed *feed, const volatile struct window_state *window)
{
	feed->window = window;
	feed->is_in_window = false;
	feed->cost_ratios.count = 0;
	feed->last_hit.tid = 0;
}

void feed_add_hit(struct estimator_feed *feed, struct window_hit hit, const struct hit_cost *cost)
{
	const struct window_hit *last = &feed->last_hit;

	if (!feed->is_in_window)
		return;
	estimator_add_hit(feed->estimator, hit);
	if (!cost)
		return;
	if (hit.tid == last->tid && hit.time_ns > last->time_ns && hit.function != last->function)
		ARRAY_PUSH(feed->cost_ratios, (double)(hit.time_ns - last->time_ns) /
						      (feed->last_after_ns + cost->before_ns));
	feed->last_hit = hit;
	feed->last_after_ns = cost->after_ns;
}

static void add_runner(struct estimator_feed *feed, struct recorded_thread *thread,
		       uint64_t time_ns)
{
	struct thread_totals added = thread_advance(thread, time_ns, &thread->at_window);

	if (!added.running_ns || !thread->process->in_window)
		return;
	estimator_add_runner(feed->estimator, thread->frames.tid, added.running_ns,
			     added.lock_waits);
	/* Reports are to show how often it waits when nothing slows it. */
	thread->at_report.lock_waits += added.lock_waits;
}

/* Among hot functions, the shortest times from one's hit to another's are all probe. */
static void follow_cost(struct estimator_feed *feed)
{
	double low, high;

	if (feed->cost_ratios.count < LEAST_GAPS)
		return;
	low = quantile(&feed->cost_ratios, 0.25);
	high = quantile(&feed->cost_ratios, 0.75);
	if (high < 2 * low && low * MAX_COST_DRIFT > 1 && low < MAX_COST_DRIFT)
		feed->cost_factor += (low - feed->cost_factor) / 2;
}

void feed_pass_time(struct estimator_feed *feed, uint64_t time_ns)
{
	const volatile struct window_state *window = feed->window;

	if (window && !feed->is_in_window && time_ns >= window->start_ns) {
		ARRAY_FOREACH(thread, feed->threads->all)
			thread_advance(*thread, window->start_ns, &(*thread)->at_window);
		feed->is_in_window = true;
	}
	if (!window || time_ns < window->end_ns)
		return;
	follow_cost(feed);
	ARRAY_FOREACH(thread, feed->threads->all)
		add_runner(feed, *thread, window->end_ns);
	estimator_end_window(feed->estimator,
			     (struct window_end){ window->end_ns - window->start_ns,
						  feed->cost_factor,
						  window->cost_ns >= window->max_cost_ns });
	feed->window = NULL;
	feed->is_in_window = false;
}

/* Threads that do the same work may have come to it by different outer frames. */
static bool tells_work(struct function *function, struct catalog *catalog)
{
	uint32_t id = function_id(function, catalog);

	return function->module && !function->module->hidden &&
	       function->lowest_level <= LEVEL_ESTIMATED &&
	       strcmp(catalog->functions.items[id].name, "main") != 0 &&
	       strcmp(catalog->functions.items[id].name, "_start") != 0;
}

static struct watched_edge *watched_edge(struct estimator_feed *feed, struct function *function,
					 uint32_t caller_key)
{
	uint32_t caller = edge_counts_caller_of(caller_key);
	uint32_t number = idmap_number(
		&feed->watched_numbers,
		idmap_pair(function_id(function, feed->edges->emitter->catalog), caller));

	if (number == feed->watched.count)
		ARRAY_PUSH(feed->watched,
			   (struct watched_edge){ .function = function, .caller = caller });
	return &feed->watched.items[number];
}

void feed_add_sample(struct estimator_feed *feed, uint32_t tid, struct path path)
{
	uint32_t functions[MAX_SIGNATURE_DEPTH];
	size_t count = 0;

	feed->samples++;
	for (size_t i = path.count; i-- > 0;) {
		struct function *function = path.steps[i].function;

		if (function->plan) {
			bool is_first =
				sightings_add_sample(function, feed->samples, i + 1 == path.count);
			function->seen->sampled_tid = tid;
			function->seen->sampled_caller = edge_counts_caller_key(
				feed->edges,
				(struct caller){ .function = i ? path.steps[i - 1].function : NULL,
						 .certainty = CALLER_CERTAIN });
			if (is_first && i && function->level == LEVEL_ESTIMATED)
				watched_edge(feed, function, function->seen->sampled_caller)
					->samples++;
		}
		if (count < MAX_SIGNATURE_DEPTH &&
		    (!count || tells_work(function, feed->edges->emitter->catalog)))
			functions[count++] = function_id(function, feed->edges->emitter->catalog);
	}
	estimator_add_sample(feed->estimator, tid, functions, count);
}

static void report(struct estimator_feed *feed, struct recorded_thread *thread, uint64_t time_ns,
		   bool ended)
{
	const module_array *modules = &thread->process->modules;
	struct thread_totals added = thread_advance(thread, time_ns, &thread->at_report);
	struct progress progress = {
		.tid = thread->frames.tid,
		.program = idmap_number(&feed->programs,
					modules->count ? (uintptr_t)modules->items[0] : 0),
		.start_ns = feed->reported_ns,
		.end_ns = time_ns,
		.own_ns = added.running_ns - MIN(added.window_ns, added.running_ns),
		.anchor_hits = added.anchor_hits,
		.lock_waits = added.lock_waits,
		.ended = ended,
	};

	if (!feed_covers(thread->process))
		progress.own_ns = 0;
	for (size_t i = 0; progress.own_ns && i < modules->count; i++) {
		if (modules->items[i]->file != NO_ID)
			idmap_set(&feed->uses,
				  idmap_pair(progress.program, modules->items[i]->first_number),
				  true);
	}
	if (thread->sampling)
		estimator_add_progress(feed->estimator, &progress);
}

void feed_report(struct estimator_feed *feed, struct recorded_thread *ended, uint64_t time_ns)
{
	if (ended) {
		if (feed->is_in_window)
			add_runner(feed, ended, MIN(time_ns, feed->window->end_ns));
		report(feed, ended, time_ns, true);
		return;
	}
	ARRAY_FOREACH(thread, feed->threads->all)
		report(feed, *thread, time_ns, false);
	feed->reported_ns = time_ns;
}

static const char *const reasons[] = {
	[OPEN_UNTRIED] = "it had too few windows; " REMEDY_MORE,
	[OPEN_UNSEEN] =
		"no window saw a call of it, so its calls are few or come in bursts; " REMEDY_MORE,
	[OPEN_TOO_HOT] =
		"it is too hot to time, and nothing cooler keeps step with it; " REMEDY_FUNC,
	[OPEN_BURSTS] = "its calls come in bursts that windows cut short or miss; " REMEDY_FUNC,
	[OPEN_OUT_OF_STEP] = "it spins or polls, so any probe changes how often it is called",
	[OPEN_CONTENDED] = "its probe makes threads queue for a lock; " REMEDY_FUNC,
};

static void leave_open(const struct estimator_feed *feed, struct function *function,
		       enum openness why)
{
	struct catalog *catalog = feed->edges->emitter->catalog;

	catalog_mark_function(catalog, function_id(function, catalog), FUNCTION_AT_LEAST,
			      reasons[why]);
}

static void take_estimate(void *context, const struct estimate *estimate)
{
	struct estimator_feed *feed = context;
	struct function *function = feed->registry->functions.items[estimate->function];
	struct sightings *seen = function_sightings(function);
	struct estimate named = *estimate;

	if (idmap_get(&feed->uses, idmap_pair(estimate->program, function->module->first_number)) ==
	    NO_ID)
		return;
	if (estimate->is_open)
		leave_open(feed, function, estimate->openness);
	named.function = function_id(function, feed->edges->emitter->catalog);
	if (named.caller == NO_ID && seen->last_caller)
		named.caller = seen->last_caller;
	if (named.caller != NO_ID && estimate->calls > seen->main_calls) {
		seen->main_caller = named.caller;
		seen->main_calls = estimate->calls;
	}
	if (named.caller != NO_ID && estimate->calls > 0) {
		struct watched_edge *edge = watched_edge(feed, function, named.caller);

		edge->calls += estimate->calls;
		edge->is_steady |= estimate->is_steady;
	}
	seen->has_bursts |= estimate->has_bursts;
	seen->estimated += estimate->calls;
	seen->above += estimate->above + estimate->scale_error;
	edge_counts_add(feed->edges, &named);
}

void feed_settle(struct estimator_feed *feed)
{
	estimator_settle(feed->estimator, (struct estimate_sink){ take_estimate, feed });
}

void feed_check(struct estimator_feed *feed)
{
	const struct catalog *catalog = feed->edges->emitter->catalog;
	CLEANUP(freep)
	struct function **by_id = xcalloc(catalog->functions.count, sizeof(struct function *));

	ARRAY_FOREACH(function, feed->registry->functions) {
		if ((*function)->catalog_id != NO_ID)
			by_id[(*function)->catalog_id] = *function;
	}
	sightings_find_unmet(&feed->watched, by_id);
	ARRAY_FOREACH(item, feed->registry->functions) {
		struct function *function = *item;
		enum openness why;

		if (!function->was_estimated)
			continue;
		why = estimate_check(
			function,
			by_id[edge_counts_caller_of(function_sightings(function)->main_caller)],
			catalog->facts.sample_interval_ns);
		if (why != BOUNDED)
			leave_open(feed, function, why);
	}
}
