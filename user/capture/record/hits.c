#include "capture/record/hits.h"

#include "base/clock.h"
#include "capture/probes/probe_list.h"
#include "capture/record/estimate_check.h"
#include "capture/record/interpreters.h"
#include "capture/record/proxies.h"

static void emit_missed(struct recorder *recorder, struct function *function, uint32_t hits)
{
	emitter_add(&recorder->emitter,
		    (struct event){ .kind = EVENT_MISSED,
				    .arg = function_id(function, recorder->emitter.catalog),
				    .other = hits });
}

static void mark_switched(const struct module *module, struct catalog *catalog)
{
	for (uint32_t i = 0; i < module->function_count; i++) {
		const struct function *function = &module->functions[i];
		uint32_t flags = function->lacks_parked_time * FUNCTION_LACKS_PARKED |
				 function->shares_stack * FUNCTION_SHARES_STACK;

		if (flags && function->catalog_id != NO_ID)
			catalog_mark_function(catalog, function->catalog_id, flags, NULL);
	}
}

void hits_report_losses(struct recorder *recorder)
{
	const struct registry *registry = &recorder->processes->registry;
	const volatile struct function_state *states = kernel_functions(recorder->kernel);

	for (size_t i = 0; i < registry->functions.count; i++) {
		struct function *function = registry->functions.items[i];
		uint32_t lost_hits =
			states[function->proxy ? function_number(function->proxy) : i].lost_hits;

		if (lost_hits)
			emit_missed(recorder, function, lost_hits);
		if (function->cut_short)
			function_cut_short(function, recorder->emitter.catalog);
	}
	ARRAY_FOREACH(module, registry->all)
		mark_switched(*module, recorder->emitter.catalog);
}

static uint32_t caller_key(struct recorder *recorder, const struct recorded_thread *thread,
			   struct function *function, const struct call_record *record)
{
	return function_sightings(function)->last_caller = edge_counts_caller_key(
		       &recorder->edges,
		       caller_of(&recorder->paths, thread->process, record->address, function));
}

static void add_anchor(struct recorder *recorder, struct recorded_thread *thread,
		       const struct function *function, const struct call_record *record)
{
	if (record->head.time_ns < recorder->start_ns + function->anchor_ms * NS_PER_MS)
		return;
	thread->anchor_hits++;
	feed_add_hit(&recorder->feed,
		     (struct window_hit){ record->head.tid, NO_ID, NO_ID, record->head.time_ns },
		     NULL);
}

static void on_count(struct recorder *recorder, struct recorded_thread *thread,
		     struct function *function, const struct call_record *record)
{
	uint32_t caller = caller_key(recorder, thread, function, record);

	/* A hit that was under way as its level changed. */
	if (function->lowest_level > LEVEL_COUNTED) {
		function->lowest_level = LEVEL_COUNTED;
		function_register(function, recorder->emitter.catalog);
	}
	if (function->level >= LEVEL_COUNTED)
		add_anchor(recorder, thread, function, record);
	extrapolation_add_call(&recorder->extrapolation, thread->frames.tid, function, caller);
	/* Without times, the kernel's own sums are the counts. */
	if (!recorder->emitter.counts_only)
		edge_counts_add(&recorder->edges,
				&(struct estimate){ .tid = thread->frames.tid,
						    .function = function_id(
							    function, recorder->emitter.catalog),
						    .caller = caller,
						    .calls = 1 });
}

static bool is_watched(const struct process *process, uint64_t return_address)
{
	const struct mapping *mapping = process_mapping_at(process, return_address);
	uint32_t watcher;

	if (!mapping)
		return false;
	watcher = idmap_get(&mapping->module->return_watchers, return_address - mapping->bias);
	return watcher != NO_ID && is_traced(&mapping->module->functions[watcher]);
}

static void on_entry(struct recorder *recorder, struct recorded_thread *thread,
		     struct function *function, const struct site *site,
		     const struct call_record *record)
{
	struct entry entry = {
		.function = function,
		.slot = record->sp + site->slot_offset,
		.return_address = record->address,
		.watched = is_watched(thread->process, record->address),
		.uretprobe = site->roles & SITE_URETPROBE,
		.in_gap = thread->process->coverage != COVERAGE_FULL,
	};
	struct path callers = path_to_entry(&recorder->paths, thread, record, &entry,
					    kernel_shared(recorder->kernel)->wants_context);
	bool is_jumped_to = callers.count && callers.steps[callers.count - 1].slot == entry.slot;
	uint64_t time_ns = early_fault_function(&thread->early_fault) == function
				   ? thread->early_fault.time_ns
				   : record->head.time_ns;
	bool called;

	frames_arrive(&thread->frames, time_ns,
		      callers.count ? callers.steps[callers.count - 1].function : NULL, entry.slot,
		      false);
	called = frames_enter(&thread->frames, time_ns, &entry, callers);

	/* Some caller was hidden from the planner, and will not show the return. */
	if (!entry.watched && function->plan->relies_on_callers)
		function->cut_short |= function->plan->ends_in_callers ||
				       !frames_top_is_outermost(&thread->frames);
	/* Its time had better stay with its caller than take some of the caller's. */
	if (called && !entry.watched && function->is_runtime_import &&
	    (function->plan->resumes_dropped || is_jumped_to ||
	     (callers.count && function_is_missed(callers.steps[callers.count - 1].function)))) {
		function->cut_short = true;
		frames_leave(&thread->frames, time_ns, entry.slot + 1);
	}
	add_anchor(recorder, thread, function, record);
	if (called)
		proxies_add_call(function, thread->frames.tid, &recorder->edges);
	if (!function->pinned)
		extrapolation_add_call(
			&recorder->extrapolation, thread->frames.tid, function,
			edge_counts_caller_key(
				&recorder->edges,
				(struct caller){ .function = frames_caller(&thread->frames),
						 .certainty = CALLER_LIKELY }));
	if (thread->after_loss)
		emit_missed(recorder, function, 1);
	thread->after_loss = false;
	/* A function without probes may have jumped here. */
	if (called &&
	    (recorder->has_unselected || kernel_shared(recorder->kernel)->wants_context)) {
		struct caller caller =
			caller_of(&recorder->paths, thread->process, record->address, function);

		if (caller.through_hidden && function->plan->jumped_to)
			caller.function = frames_caller(&thread->frames);
		if (!caller.through_hidden || function->plan->jumped_to)
			edge_counts_doubt(&recorder->edges, thread->frames.tid, function, caller);
	}
}

/* Its caller may have no frame, so it is the function's own that tells which stack runs. */
static void on_return_to_caller(struct frames *frames, uint64_t time_ns, struct function *function,
				uint64_t slot)
{
	frames_arrive(frames, time_ns, function, slot, true);
	/* The site of one that may jump can be hit without a call, or after another's exit. */
	if (function->plan->may_jump)
		frames_leave(frames, time_ns, slot + 1);
	else
		frames_return(frames, time_ns, function, slot);
}

static void on_site(struct recorder *recorder, struct recorded_thread *thread,
		    struct function *function, const struct site *site,
		    const struct short_record *record)
{
	bool is_in_caller = site->roles & (SITE_AT_CALL | SITE_AT_JUMP);
	uint64_t time_ns = record->head.time_ns, slot = record->sp + MAX(site->slot_offset, 0);
	struct function *all = function->module->functions;
	bool is_taken = record->head.flags & RECORD_TAKEN;
	uint8_t way_out = is_taken ? site->roles : site->otherwise;

	if (!(site->roles & SITE_ENTRY))
		paths_note_stack(&recorder->paths, thread, &record->head);
	if (site->callee_depth)
		on_return_to_caller(&thread->frames, time_ns, function,
				    record->sp - site->callee_depth);
	if (site->callee_depth && site_only_resumes(site))
		return;
	if (!(site->roles & SITE_ENTRY) || site->roles & SITE_RESUME)
		frames_arrive(&thread->frames, time_ns,
			      site->function == NO_ID ? NULL : &all[site->function], slot,
			      site->slot_offset >= 0);
	if (site->roles & SITE_RESUME)
		frames_leave(&thread->frames, time_ns, slot);
	if (is_in_caller && !is_taken)
		return;
	if (site->roles & SITE_ENTRY && is_traced(function))
		on_entry(recorder, thread, function, site, (const struct call_record *)record);
	else if (site->roles & SITE_ENTRY) /* its level is changing */
		on_count(recorder, thread, function, (const struct call_record *)record);
	if (way_out & SITE_EXIT)
		thread->trap.due = (struct due_return){ .function = function,
							.slot = record->sp + site->slot_offset,
							.time_ns = time_ns,
							.is_at_entry = site->roles & SITE_ENTRY };
	if (way_out & SITE_TAIL && is_taken && site->tail_target == NO_ID &&
	    site->tail_slot != NO_ID)
		frames_jump_to_import(&thread->frames, time_ns, slot);
	else if (way_out & SITE_TAIL)
		frames_jump(&thread->frames, time_ns, slot,
			    site->tail_target == NO_ID || !is_taken ? NULL
								    : &all[site->tail_target]);
}

static bool is_same_trap(const struct trap *trap, const struct site *site, uint64_t sp)
{
	for (size_t i = 0; i < trap->site_count; i++) {
		if (trap->sites[i] == site)
			return false;
	}
	return trap->site_count && trap->site_count < ARRAY_SIZE(trap->sites) &&
	       trap->sites[0]->address == site->address && trap->sp == sp;
}

void hits_make_call(struct recorder *recorder, struct recorded_thread *thread)
{
	struct trap *trap = &thread->trap;
	struct function *function = TAKE(trap->callee);

	if (!function)
		return;
	trap->has_called = true;
	on_site(recorder, thread, function, &function->plan->sites[trap->call.head.site],
		(const struct short_record *)&trap->call);
	thread->early_fault.function = NULL;
}

void hits_end_trap(struct recorder *recorder, struct recorded_thread *thread)
{
	struct trap *trap = &thread->trap;
	uint32_t inside_ns;

	hits_make_call(recorder, thread);
	/* A call of no length has the hit's cost put inside it, and so the doubt about that. */
	inside_ns = trap->due.is_at_entry ? trap->after_ns : 0;
	frames_charge(&thread->frames, inside_ns);
	if (trap->due.function)
		frames_return(&thread->frames, trap->due.time_ns + inside_ns, trap->due.function,
			      trap->due.slot);
	frames_charge(&thread->frames, trap->after_ns - inside_ns);
	trap->due = (struct due_return){ 0 };
	trap->after_ns = 0;
}

/* Whether another function's plan has just reported this same trap. */
static bool is_echo(struct recorder *recorder, struct recorded_thread *thread,
		    const struct site *site, uint64_t sp)
{
	struct trap *trap = &thread->trap;
	bool echo = is_same_trap(trap, site, sp);

	if (!echo) {
		hits_end_trap(recorder, thread);
		trap->site_count = 0;
		trap->has_called = false;
		trap->sp = sp;
	}
	trap->sites[trap->site_count++] = site;
	return echo;
}

/* Another probe on its instruction has shown a call or a jump, which comes after the return. */
static bool is_late_resume(const struct recorded_thread *thread, const struct site *site)
{
	return site_only_resumes(site) &&
	       (thread->trap.has_called || frames_top_is_leaving(&thread->frames));
}

/* The kernel reports the probes on one instruction in any order, and the caller's come first. */
static void defer_call(struct recorder *recorder, struct recorded_thread *thread,
		       struct function *function, const struct call_record *record)
{
	const struct site *site = &function->plan->sites[record->head.site];

	/* The copy of the stack does not last, but its path is remembered. */
	if (record->head.flags & RECORD_HAS_STACK)
		path_to_entry(&recorder->paths, thread, record,
			      &(struct entry){ .function = function,
					       .slot = record->sp + site->slot_offset,
					       .return_address = record->address },
			      false);
	thread->trap.callee = function;
	thread->trap.call = *record;
	thread->trap.call.head.flags &= ~RECORD_HAS_STACK;
}

static struct hit_cost cost_of(const struct recorder *recorder, const struct record *record,
			       const struct site *site)
{
	struct hit_cost cost = site->emulated ? recorder->costs.emulated : recorder->costs.stepped;
	double factor = recorder->feed.cost_factor;

	if (record->kind == RECORD_RETURN)
		cost = recorder->costs.uretprobe;
	return (struct hit_cost){ (uint32_t)(factor * cost.before_ns),
				  (uint32_t)(factor * cost.after_ns) };
}

/* Each further probe on an instruction costs the time since the last. The limit is for a wait. */
static struct hit_cost cost_of_echo(const struct recorder *recorder, const struct trap *trap,
				    const struct record *record)
{
	return (struct hit_cost){ .before_ns = MIN(record->time_ns - trap->time_ns,
						   hit_cost_ns(recorder->costs.emulated)) };
}

static void note_entry(struct function *function, const struct record *record)
{
	struct sightings *seen = function_sightings(function);

	seen->hit_ns = record->time_ns;
	seen->is_silent = false;
	if (function->pinned)
		return;
	sightings_add_entry(seen, record->tid, record->time_ns);
	seen->counted += record->kind != RECORD_WINDOW;
}

static void take_hit(struct recorder *recorder, struct recorded_thread *thread,
		     struct function *function, const struct site *site,
		     const struct call_record *call)
{
	const struct record *record = &call->head;
	bool echo = record->kind == RECORD_HIT && is_echo(recorder, thread, site, call->sp);
	struct hit_cost cost = echo ? cost_of_echo(recorder, &thread->trap, record)
				    : cost_of(recorder, record, site);

	thread->trap.time_ns = record->time_ns;
	recorder->totals.probe_hits += !echo;
	recorder->totals.stepped_hits += !echo && !site->emulated && record->kind != RECORD_RETURN;
	if (site->roles & SITE_ENTRY && record->kind != RECORD_RETURN)
		note_entry(function, record);
	if (function->pinned)
		recorder->totals.pinned_ns += hit_cost_ns(cost);
	if (record->kind == RECORD_HIT && site->roles & SITE_ENTRY)
		interpreters_take_entry(recorder, thread, function, record);
	if (record->kind == RECORD_WINDOW) {
		thread->window_ns += hit_cost_ns(cost);
		frames_charge(&thread->frames, hit_cost_ns(cost));
		feed_add_hit(&recorder->feed,
			     (struct window_hit){ record->tid, record->function,
						  caller_key(recorder, thread, function, call),
						  record->time_ns },
			     site->emulated ? &recorder->costs.emulated : &recorder->costs.stepped);
		return;
	}
	/* Its entry is dated back to before the hit. */
	if (early_fault_function(&thread->early_fault) == function)
		cost = (struct hit_cost){ 0, hit_cost_ns(cost) };
	thread_charge(thread, cost.before_ns);
	if (record->kind == RECORD_COUNT)
		on_count(recorder, thread, function, call);
	else if (record->kind == RECORD_RETURN)
		frames_leave(&thread->frames, record->time_ns, call->sp);
	else if (site->roles & (SITE_AT_CALL | SITE_AT_JUMP))
		defer_call(recorder, thread, function, call);
	else if (!echo || !is_late_resume(thread, site))
		on_site(recorder, thread, function, site, (const struct short_record *)record);
	thread->charged_ns += cost.after_ns;
	thread->trap.after_ns += cost.after_ns;
}

void hits_record(struct recorder *recorder, struct recorded_thread *thread,
		 const struct record *record)
{
	const struct call_record *call = (const struct call_record *)record;
	struct function *function = recorder->processes->registry.functions.items[record->function];
	enum level level = record->kind == RECORD_WINDOW ? LEVEL_ESTIMATED : LEVEL_TRACED;
	const struct site *site = function_sites(function, level, &(size_t){ 0 }) + record->site;
	struct call_record made;

	if (record->kind != RECORD_HIT)
		hits_end_trap(recorder, thread);
	if (site->roles & SITE_AT_CALL) {
		made = *call;
		made.address += site->length;
		call = &made;
	}
	take_hit(recorder, thread, function, site, call);
	/* The entry that it waits for may be another probe on the same call. */
	if (!thread->trap.callee)
		thread->early_fault.function = NULL;
}
