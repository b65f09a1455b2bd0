#include "capture/control/levels.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/control/silence.h"
#include "capture/kernel/calibrate.h"
#include "capture/sys/priority.h"
#include "capture/target/gaps.h"
#include "capture/uprobe/closers.h"
#include "capture/uprobe/trace_events.h"

#include <math.h>

#define OFFER_NS NS_PER_S
#define FULL_SHARE 0.8
#define CONGESTED_LINKS 100 /* as good as any number */
/* At the end, breakpoints are removed for this share of the time, unless that would take longer. */
#define DISARMING_SHARE 0.1
#define DISARMING_NS (400.0 * NS_PER_MS)
#define DISARMING_SLACK_NS (5 * NS_PER_MS) /* hits that cost more between two steps hurry it */

struct spending levels_spending(struct session *session)
{
	struct recorder_totals totals = recorder_totals(session->recorder);

	return meter_read(&session->meter, session_shared(session), &totals);
}

struct reach levels_reach(struct session *session, const struct module *module)
{
	struct reach reach = { module->linked_count, module->linked_count, 0 };

	ARRAY_FOREACH(process, session_processes(session)->all)
		reach.mappers += process_maps(*process, module);
	if (module->is_shared)
		reach = (struct reach){ 1, reach.mappers, reach.mappers };
	reach.mappers += module->stranger_count;
	return reach;
}

void levels_charge(struct session *session, size_t probes, struct reach reach)
{
	session->meter.changes_ns +=
		(uint64_t)((double)probes * costs_probe_change_ns(&session->costs, reach,
								  fmin(session_busy_cores(session),
								       reach.probed * 4.0)));
}

static struct readings take_readings(struct levels *levels)
{
	struct session *session = levels->session;

	return (struct readings){
		.steady_ns = session_shared(session)->budgeted_ns,
		.spending = levels_spending(session),
		.held_ns = session->meter.held_ns,
		.forks = session->meter.forks,
		.closing_links = events_are_congested() ? CONGESTED_LINKS : closers_pending(),
		.has_window = window_is_open(&levels->window),
		.is_recording = session->start_ns,
		.functions = kernel_functions(session->kernel),
	};
}

void levels_start(struct levels *levels)
{
	struct session *session = levels->session;
	const struct capture_options *options = session->options;
	struct readings now = take_readings(levels);
	struct governor_settings settings = {
		.budget = options->exact ? 0 : options->budget,
		.busy_cores = session->meter.cpu_rate,
		.credit_ns = options->command ? LAUNCH_CREDIT_NS : 0,
		.best_level = options->mode == MODE_CPROF ? LEVEL_COUNTED : LEVEL_TRACED,
		.max_probes = uprobe_backend()->max_probes,
		.costs = session->costs,
		.seed = now_ns(),
	};

	session->governor = governor_new(&settings, &now);
}

bool levels_are_alarmed(const struct levels *levels)
{
	const volatile struct shared_state *shared = session_shared(levels->session);

	return shared->alarm_ns == ALARM_SOUNDED || shared->budgeted_ns >= shared->alarm_ns;
}

static struct function *numbered(struct session *session, uint32_t number)
{
	return session_processes(session)->registry.functions.items[number];
}

/* A new link would never fire there, and closing one takes the breakpoints of the others too. */
static bool has_leaderless(struct session *session, const struct module *module)
{
	ARRAY_FOREACH(process, session_processes(session)->all) {
		if (process_is_leaderless(*process) && modules_contain(&(*process)->linked, module))
			return true;
	}
	return false;
}

void levels_give_up(struct session *session, struct function *function, const char *reason)
{
	function->reason = reason;
	kernel_functions(session->kernel)[function_number(function)].generation = 0;
	governor_give_up(session->governor, function_number(function));
	recorder_set_level(session->recorder, function, LEVEL_NONE,
			   meter_cpu_time(&session->meter));
	if (function_is_missed(function))
		function_register(function, session->catalog);
	session->needs_samples = true;
}

void levels_take_refusals(struct session *session)
{
	ARRAY_FOREACH(function, session->probes.refused)
		levels_give_up(session, *function, REASON_REFUSED);
	ARRAY_FOREACH(silent, session->probes.silent)
		silence_note_module(session, silent->pid, silent->module);
	session->probes.refused.count = session->probes.silent.count = 0;
}

void levels_suggest(struct session *session, const struct function *function)
{
	const struct module *module = function->module;
	u32_array callees = plan_callees(module->plan, function->index);

	governor_suggest(session->governor, function_number(function), WORTH_SEEN);
	ARRAY_FOREACH(callee, callees) {
		if (*callee < module->function_count)
			governor_suggest(session->governor, module->first_number + *callee,
					 WORTH_CALLEE);
	}
	ARRAY_FREE(callees);
}

void levels_note_partial(struct session *session)
{
	session->needs_samples = true;
	session->catalog->facts.is_partial = true;
	catalog_add_note(
		session->catalog,
		"Not every function had a probe all the time. Those that stacks showed came "
		"first, and one that has no row may have been called all the same.");
}

static void take_level(struct session *session, struct level_change change)
{
	struct function *function = numbered(session, change.function);

	if (function->reason || !function->plan)
		return;
	if (change.level == LEVEL_NONE && function->entry_repeats && function->catalog_id != NO_ID)
		function->reason = "too hot to trace, and a loop leads back to its entry";
	if (change.level == LEVEL_NONE && !session->catalog->facts.is_partial)
		levels_note_partial(session);
	recorder_set_level(session->recorder, function, change.level,
			   meter_cpu_time(&session->meter));
	if (change.level == LEVEL_ESTIMATED)
		levels_suggest(session, function);
}

static size_t close_batch(struct session *session, uint32_t id, bool is_urgent)
{
	const struct module *module = id < session->probes.batches.count
					      ? session->probes.batches.items[id].module
					      : NULL;
	size_t probes = probe_set_close(&session->probes, id, is_urgent);

	if (!probes)
		return 0;
	levels_charge(session, probes, levels_reach(session, module));
	return probes;
}

static int change(struct session *session, const struct action *action)
{
	volatile struct function_state *states = kernel_functions(session->kernel);
	struct module *module =
		action->changes.count ? numbered(session, action->changes.items[0].function)->module
				      : NULL;
	bool is_stuck = module && has_leaderless(session, module);
	int err = 0;

	priority_raise();
	session->probes.some_untraced |= governor_is_sharing(session->governor);
	ARRAY_FOREACH(item, action->changes) {
		if (item->level < LEVEL_COUNTED)
			states[item->function].generation = 0;
	}
	if (action->batch != NO_ID && module && !is_stuck) {
		size_t before = probe_set_count(&session->probes, module);

		if (action->closes.count || !governor_is_quiet(session->governor))
			session_shared(session)->change_ns = now_ns();
		err = probe_set_open(&session->probes, module, action);
		levels_charge(session, probe_set_count(&session->probes, module) - before,
			      levels_reach(session, module));
	}
	if (action->closes.count)
		session_shared(session)->change_ns = now_ns();
	ARRAY_FOREACH(batch, action->closes)
		close_batch(session, *batch, true);
	ARRAY_FOREACH(item, action->changes) {
		if (is_stuck)
			levels_give_up(
				session, numbered(session, item->function),
				"its probes could not be changed once the main thread had exited");
		else
			take_level(session, *item);
	}
	levels_take_refusals(session);
	return err;
}

static void start_sharing(struct levels *levels)
{
	struct session *session = levels->session;

	levels->is_sharing = session->needs_samples = true;
	if (session->options->command && !session->options->exact)
		log_notice(
			"the command is too busy or too large to trace whole within the budget, so "
			"some figures will be estimates; --exact traces all, at any cost");
}

int levels_step(struct levels *levels)
{
	struct session *session = levels->session;
	const struct action *action;
	int err = 0;

	do {
		struct readings now = take_readings(levels);

		watchdog_heartbeat(&session->watchdog);
		action = governor_step(session->governor, &now);
		session_shared(session)->alarm_ns = action->alarm_ns;
		/* What is being armed may be hot. Tracefs is too slow for a real-time job. */
		priority_hurry(action->kind == ACTION_CHANGE &&
			       !governor_is_quiet(session->governor) &&
			       !uprobe_backend()->uses_tracefs);
		if (action->kind == ACTION_CHANGE)
			err = change(session, action);
		else if (action->kind == ACTION_WINDOW)
			window_open(&levels->window, action->window_cost_ns);
	} while (!err && action->kind != ACTION_WAIT);
	priority_hurry(false);
	if (!closers_pending())
		session_shared(session)->change_ns = 0;
	levels->due_ns = action->until_ns;
	if (!levels->is_sharing && governor_is_sharing(session->governor))
		start_sharing(levels);
	return err;
}

static void warn_of_costs(struct levels *levels, const struct recorder_totals *totals,
			  uint64_t time_ns)
{
	struct session *session = levels->session;
	const struct ledger *ledger = governor_ledger(session->governor);
	double elapsed_ns = (double)(time_ns - session->start_ns),
	       pinned_ns = (double)totals->pinned_ns;
	double hooks_ns = (double)(session_shared(session)->hooks_ns + session->meter.forks_ns);
	/* The ledger's reading is old if no budgeted probe is being hit. */
	struct spending spent = totals->faults_ns && !levels->has_warned_of_pinned
					? levels_spending(session)
					: ledger->last;
	double own_ns = fmax((double)spent.cpu_ns, pinned_ns / 1000);
	double allowed_ns = fmax(ledger_allowance(ledger) * elapsed_ns, ledger->budget * own_ns);

	if (!levels->has_warned_of_pinned && pinned_ns > allowed_ns) {
		levels->has_warned_of_pinned = true;
		log_warning(
			"--func is over the budget: expect the target to take about %.0f%% longer; "
			"%s",
			100 * pinned_ns / own_ns,
			2 * totals->faults_ns > totals->pinned_ns
				? "most of that goes on its page faults, so try --only instead"
				: "name functions that are called less often");
	}
	if (!levels->has_warned_of_waits && elapsed_ns > NS_PER_S && ledger->credit_ns == 0 &&
	    hooks_ns > allowed_ns) {
		levels->has_warned_of_waits = true;
		log_warning("the target waits, forks or starts threads so often that following it "
			    "costs it about %.1f%%, so the capture goes over its budget; keep it "
			    "short if that matters",
			    100 * hooks_ns / own_ns);
	}
}

void levels_tick(struct levels *levels, uint64_t time_ns)
{
	struct session *session = levels->session;
	struct recorder_totals totals = recorder_totals(session->recorder);

	if (session->options->exact)
		return;
	session_shared(session)->fills_all_cores =
		session_busy_cores(session) > FULL_SHARE * (double)sysconf(_SC_NPROCESSORS_ONLN);
	calibration_publish(session->kernel, &session->costs, totals.cost_factor);
	warn_of_costs(levels, &totals, time_ns);
	if (time_ns < levels->offered_ns + OFFER_NS)
		return;
	levels->offered_ns = time_ns;
	ARRAY_FOREACH(function, session_processes(session)->registry.functions) {
		if ((*function)->level == LEVEL_ESTIMATED)
			governor_offer_rate(session->governor, function_number(*function),
					    recorder_rate_bound(session->recorder, *function));
	}
}

static double removal_ns(struct session *session, const struct probe_batch *batch)
{
	return batch->module ? (double)probe_batch_size(batch) *
				       costs_probe_time_ns(&session->costs,
							   levels_reach(session, batch->module))
			     : 0;
}

uint64_t levels_disarm_step(struct levels *levels)
{
	struct session *session = levels->session;
	double all_ns = 0;

	watchdog_heartbeat(&session->watchdog);
	ARRAY_FOREACH(batch, session->probes.batches)
		all_ns += removal_ns(session, batch);
	/* Removals take one lock, so closers that all start at once mostly spin for it. */
	if (levels->disarming_share == 0)
		levels->disarming_share =
			governor_is_quiet(session->governor)
				? 1
				: fmin(fmax(DISARMING_SHARE, all_ns / DISARMING_NS), 1);
	for (uint32_t i = 0; i < session->probes.batches.count; i++) {
		double time_ns = removal_ns(session, &session->probes.batches.items[i]);
		bool is_hot = !session->options->exact && levels_are_alarmed(levels);

		if (close_batch(session, i, is_hot) && !is_hot) {
			session_shared(session)->alarm_ns =
				session_shared(session)->budgeted_ns + DISARMING_SLACK_NS;
			return (uint64_t)ceil(time_ns / levels->disarming_share);
		}
	}
	return 0;
}
