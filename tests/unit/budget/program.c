#include "program.h"

#include "base/random.h"
#include "budget/costs.h"

#define TICK_NS (100 * NS_PER_MS)
#define SETTLE_TICKS 280
#define SAMPLES_OF_A_TICK 40
#define SPIN_TURN_NS 3.0
#define STALL_NS (3.0 * NS_PER_MS)
#define PACE_DRIFT 0.2
#define WAIT_NS 6000 /* the running time that a wait for a lock takes */

struct run {
	const struct program *program;
	struct estimator *estimator;
	struct outcome outcome;
	uint64_t random;
	ARRAY(struct window_hit) hits;
};

void request_add_calls(struct request *request, uint32_t function, size_t count, double from_ns,
		       double to_ns, double chance)
{
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(request->calls,
			   (struct simulated_call){ function, i % 4 != 0,
						    from_ns + (to_ns - from_ns) * (double)i /
								      (double)count,
						    chance, 0 });
}

void program_done(struct program *program)
{
	ARRAY_FREE(program->requests[0].calls);
	ARRAY_FREE(program->requests[1].calls);
}

static uint32_t thread_count(const struct program *program)
{
	return 1 + program->has_second_thread;
}

static const struct request *request_at(const struct program *program, uint32_t thread,
					double time_ns)
{
	double phase_ns = program->phase_ns[thread];

	return &program->requests[(thread + (phase_ns > 0 ? (uint64_t)(time_ns / phase_ns) : 0)) %
				  2];
}

static int earliest_call_first(const void *left, const void *right)
{
	return COMPARE(((const struct simulated_call *)left)->at_ns,
		       ((const struct simulated_call *)right)->at_ns);
}

static int earliest_hit_first(const void *left, const void *right)
{
	return COMPARE(((const struct window_hit *)left)->time_ns,
		       ((const struct window_hit *)right)->time_ns);
}

static struct request armed_calls(const struct request *request, const struct group *group)
{
	struct request armed = { .length_ns = request->length_ns };
	bool is_armed[MAX_FUNCTIONS] = { [ANCHOR] = true };

	for (uint32_t i = 0; i < group->count; i++)
		is_armed[group->members[i]] = true;
	ARRAY_FOREACH(call, request->calls) {
		if (is_armed[call->function])
			ARRAY_PUSH(armed.calls, *call);
	}
	ARRAY_SORT(armed.calls, earliest_call_first);
	return armed;
}

/* The hits that @thread would have if the window were long enough for @most of them. */
static void run_thread(struct run *run, uint32_t thread, const struct request *armed, size_t most)
{
	const struct program *program = run->program;
	double hit_ns = program->true_hit_ns > 0 ? program->true_hit_ns : SIMULATED_HIT_NS;
	double pace = 1 + PACE_DRIFT * (random_unit(&run->random) - 0.5);
	double start_ns = -random_unit(&run->random) * armed->length_ns, held_ns = 0;
	size_t stall_at = random_unit(&run->random) < program->stalled_share
				  ? (size_t)((double)most / 2 * random_unit(&run->random))
				  : SIZE_MAX;
	size_t hits = 0;

	while (armed->calls.count && hits < most && pace * start_ns + held_ns < MAX_WINDOW_NS) {
		ARRAY_FOREACH(call, armed->calls) {
			size_t turns = (size_t)(call->spin_ns / hit_ns) + 1;

			if (start_ns + call->at_ns < 0 || random_unit(&run->random) >= call->chance)
				continue;
			for (size_t i = 0; i < turns && hits < most; i++) {
				held_ns += hits++ == stall_at ? STALL_NS : 0;
				ARRAY_PUSH(
					run->hits,
					(struct window_hit){
						thread,
						call->function == ANCHOR ? NO_ID : call->function,
						call->caller,
						(uint64_t)(pace * (start_ns + call->at_ns) +
							   held_ns + (double)i * hit_ns) });
			}
			held_ns += call->function == ANCHOR ? 0 : hit_ns;
		}
		start_ns += armed->length_ns;
	}
	for (uint64_t at_ns = (uint64_t)(program->timer_ns * random_unit(&run->random));
	     at_ns > 0 && at_ns < MAX_WINDOW_NS; at_ns += (uint64_t)program->timer_ns)
		ARRAY_PUSH(run->hits, (struct window_hit){ thread, NO_ID, NO_ID, at_ns });
}

static uint64_t own_waits(const struct program *program, uint64_t time_ns)
{
	return program->lock_gap_ns > 0 ? (uint64_t)((double)time_ns / program->lock_gap_ns) : 0;
}

static void run_window(struct run *run, double time_ns)
{
	struct group group = estimator_choose(run->estimator);
	size_t left = (size_t)(group.length * thread_count(run->program) * WINDOW_COST_NS /
			       SIMULATED_HIT_NS);
	uint64_t length_ns = MAX_WINDOW_NS, waits;
	double added_waits = 0;

	if (!group.count)
		return;
	run->hits.count = 0;
	for (uint32_t thread = 0; thread < thread_count(run->program); thread++) {
		struct request armed =
			armed_calls(request_at(run->program, thread, time_ns), &group);

		run_thread(run, thread, &armed, 2 * left);
		ARRAY_FREE(armed.calls);
	}
	ARRAY_SORT(run->hits, earliest_hit_first);
	ARRAY_FOREACH(hit, run->hits) {
		if (!left || hit->time_ns >= length_ns)
			break;
		estimator_add_hit(run->estimator, *hit);
		added_waits += run->program->waits_for_each_hit;
		if (hit->function != NO_ID && !--left)
			length_ns = hit->time_ns + SIMULATED_HIT_NS;
	}
	waits = own_waits(run->program, length_ns) + (uint64_t)added_waits;
	length_ns += (uint64_t)added_waits * WAIT_NS;
	for (uint32_t thread = 0; thread < thread_count(run->program); thread++)
		estimator_add_runner(run->estimator, thread, length_ns, waits);
	estimator_end_window(run->estimator, (struct window_end){ length_ns, 1, !left });
}

static void add_rates(const struct request *request, double *rates)
{
	ARRAY_FOREACH(call, request->calls)
		rates[call->function] +=
			call->chance * (1 + call->spin_ns / SPIN_TURN_NS) / request->length_ns;
}

static void run_tick(struct run *run, uint64_t tick, double rates[][MAX_FUNCTIONS])
{
	const struct program *program = run->program;

	run_window(run, ((double)tick + random_unit(&run->random)) * TICK_NS);
	for (uint32_t thread = 0; thread < thread_count(program); thread++) {
		double anchor_hits = program->timer_ns > 0 ? TICK_NS / program->timer_ns : 0;

		for (int sample = 0; sample < SAMPLES_OF_A_TICK; sample++) {
			const struct request *request = request_at(
				program, thread,
				((double)tick + (sample + 0.5) / SAMPLES_OF_A_TICK) * TICK_NS);
			const double *now = rates[request - program->requests];
			uint32_t stack[] = { 1010 + (uint32_t)(8 * random_unit(&run->random)),
					     1001 + request->stack, program->longest,
					     request->shown, 0 };

			estimator_add_sample(run->estimator, thread, stack, ARRAY_SIZE(stack));
			for (size_t i = 0; i < MAX_FUNCTIONS; i++)
				run->outcome.counts[thread][i].truth +=
					now[i] * TICK_NS / SAMPLES_OF_A_TICK;
			anchor_hits += now[ANCHOR] * TICK_NS / SAMPLES_OF_A_TICK;
		}
		estimator_add_progress(
			run->estimator,
			&(struct progress){ .tid = thread,
					    .start_ns = 1 + tick * TICK_NS,
					    .end_ns = 1 + (tick + 1) * TICK_NS,
					    .own_ns = TICK_NS,
					    .anchor_hits = (uint64_t)anchor_hits,
					    .lock_waits = own_waits(program, TICK_NS) });
	}
}

static void add_estimate(struct simulated_count *count, const struct estimate *estimate)
{
	count->calls += estimate->calls;
	count->below += estimate->below;
	count->above += estimate->above;
	count->scale_error += estimate->scale_error;
	count->by_first_caller += estimate->caller ? 0 : estimate->calls;
	if (estimate->is_open)
		count->openness = estimate->openness;
	count->is_open |= estimate->is_open;
}

static void take(void *context, const struct estimate *estimate)
{
	struct outcome *outcome = context;

	add_estimate(&outcome->counts[estimate->tid][estimate->function], estimate);
	add_estimate(&outcome->counts[MAX_THREADS][estimate->function], estimate);
}

struct outcome program_capture(const struct program *program, double seconds, uint64_t seed)
{
	struct run run = { .program = program, .estimator = estimator_new(seed), .random = ~seed };
	const struct estimate_sink sink = { take, &run.outcome };
	double rates[2][MAX_FUNCTIONS] = { 0 };

	add_rates(&program->requests[0], rates[0]);
	add_rates(&program->requests[1], rates[1]);
	for (uint32_t i = 0; i < ANCHOR; i++) {
		/* As a trial shows them. */
		double calls = 50.0 * NS_PER_US * (rates[0][i] + rates[1][i]);

		if (calls > 0)
			estimator_include(
				run.estimator,
				&(struct newcomer){ i, program->ties[i] ?: MAX_FUNCTIONS + i, i,
						    SIMULATED_HIT_NS, 1, (uint64_t)calls, 0 },
				1);
	}
	for (uint64_t tick = 0; (double)(tick * TICK_NS) < seconds * NS_PER_S; tick++) {
		/* What follows a settlement may be too short for rates of its own. */
		if (tick == SETTLE_TICKS)
			estimator_settle(run.estimator, sink);
		run_tick(&run, tick, rates);
	}
	estimator_settle(run.estimator, sink);
	for (size_t i = 0; i < MAX_FUNCTIONS; i++)
		run.outcome.counts[MAX_THREADS][i].truth =
			run.outcome.counts[0][i].truth + run.outcome.counts[1][i].truth;
	estimator_free(run.estimator);
	ARRAY_FREE(run.hits);
	return run.outcome;
}

bool count_holds(const struct simulated_count *count)
{
	double scale = log1p(count->scale_error / count->calls),
	       off = log(count->truth / count->calls);

	if (count->calls == 0)
		return count->is_open || count->truth <= count->above;
	if (off > 0)
		return count->is_open || off <= hypot(scale, log1p(count->above / count->calls));
	return -off <= hypot(scale, log1p(-fmin(count->below / count->calls, 1)));
}
