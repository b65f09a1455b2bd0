#include "capture/arming.h"

#include "base/log.h"
#include "capture/support.h"

#include <errno.h>

/* Small shards are quick to arm anew, but each link takes a thread to close. */
#define LEAST_SHARD_FUNCTIONS 24
#define MAX_MODULE_SHARDS 160
#define REMOVAL_US 4 /* about the least that one takes */

const struct site *function_entry(const struct function *function)
{
	const struct site *site = function->plan->sites;

	while (!(site->roles & SITE_ENTRY))
		site++;
	return site;
}

static void add_probe(struct probe_list *list, const struct function *function,
		      const struct site *site, enum level level, uint32_t generation)
{
	union cookie cookie = { .value = 0 };
	uint64_t offset = 0;

	binary_offset_of(function->module->binary, site->address, &offset);
	cookie.function = function_number(function);
	cookie.site = site - function->plan->sites;
	cookie.is_entry = !!(site->roles & SITE_ENTRY);
	cookie.slot_words = cookie.is_entry ? site->slot_offset / sizeof(uint64_t) : 0;
	cookie.is_conditional = site->roles & SITE_TAIL && site->condition != SITE_ALWAYS;
	cookie.condition = cookie.is_conditional ? site->condition : 0;
	cookie.is_stepped = !site->emulated;
	cookie.is_pinned = function->pinned;
	cookie.level = level;
	cookie.generation = generation;
	ARRAY_PUSH(list->offsets, offset);
	ARRAY_PUSH(list->cookies, cookie.value);
}

void probe_list_add_entry(struct probe_list *list, const struct function *function,
			  enum level level, uint32_t generation)
{
	add_probe(list, function, function_entry(function), level, generation);
}

void probe_list_done(struct probe_list *list)
{
	ARRAY_FREE(list->offsets);
	ARRAY_FREE(list->cookies);
}

static const char *check_limits(const struct function *function)
{
	int32_t slot_offset = function_entry(function)->slot_offset;

	if (function->plan->site_count > MAX_SITES)
		return "it needs too many probes";
	if (slot_offset % sizeof(uint64_t) || slot_offset / sizeof(uint64_t) > MAX_SLOT_WORDS)
		return "its frame is too large, or misaligned";
	return NULL;
}

static void take_plan(struct function *function, enum level best_level)
{
	if (!function->selected || function->reason)
		return;
	function->plan = plan_function(function->module->plan, function->index);
	function->entry_repeats = function->plan->entry_repeats;
	function->never_called = function->plan->never_called;
	function->jumps_unseen = function->plan->jumps_unseen;
	function->reason = check_limits(function);
	if (function->entry_repeats && best_level < LEVEL_TRACED)
		function->reason = "a loop leads back to its entry, so only tracing can count it";
	if (function->reason)
		function->plan = NULL;
}

static void add_shards(struct arming *arming, const struct process *process, struct module *module,
		       enum level best_level)
{
	uint32_t count = module->function_count;

	module->first_number = arming->functions.count;
	module->first_shard = arming->shards.count;
	module->shard_size = arming->whole_modules
				     ? count
				     : MAX(count / MAX_MODULE_SHARDS, LEAST_SHARD_FUNCTIONS);
	for (uint32_t i = 0; i < count; i++) {
		take_plan(&module->functions[i], best_level);
		ARRAY_PUSH(arming->functions, &module->functions[i]);
		if (i % module->shard_size == 0)
			ARRAY_PUSH(arming->shards,
				   (struct shard){ .process = process,
						   .functions = &module->functions[i],
						   .function_count =
							   MIN(module->shard_size, count - i) });
	}
}

int arming_add_module(struct arming *arming, const struct process *process, struct module *module,
		      enum level level, enum level best_level)
{
	if (!module->shard_size) {
		if (arming->functions.count + module->function_count >
		    kernel_function_capacity(arming->kernel))
			return log_error(-E2BIG, "too many functions with %s; choose with --object",
					 module->name);
		add_shards(arming, process, module, best_level);
	}
	module->armed = true;
	for (uint32_t i = 0; i < module->function_count; i++) {
		struct function *function = &module->functions[i];

		if (function->plan)
			arming_want(arming, function, function->pinned ? best_level : level);
	}
	return 0;
}

void arming_want(struct arming *arming, struct function *function, enum level level)
{
	const struct module *module = function->module;
	struct shard *shard =
		&arming->shards.items[module->first_shard + function->index / module->shard_size];

	/* Its entry probe alone would count the turns of a loop. */
	function->wanted_level =
		level == LEVEL_COUNTED && function->entry_repeats ? LEVEL_TRACED : level;
	arming->pending_shards += !shard->pending;
	shard->pending = true;
	shard->urgent |= function->wanted_level < function->level;
}

struct shard *arming_next(const struct arming *arming)
{
	struct shard *next = NULL;

	if (!arming->pending_shards)
		return NULL;
	ARRAY_FOREACH(shard, arming->shards) {
		if (shard->urgent)
			return shard;
		if (shard->pending && !next)
			next = shard;
	}
	return next;
}

static size_t probe_count(const struct function *function, enum level level)
{
	return level == LEVEL_TRACED ? function->plan->site_count : level == LEVEL_COUNTED;
}

size_t shard_changes(const struct shard *shard)
{
	size_t changes = 0;

	for (uint32_t i = 0; i < shard->function_count; i++) {
		const struct function *function = &shard->functions[i];
		size_t now = probe_count(function, function->level);
		size_t wanted = probe_count(function, function->wanted_level);

		changes += MAX(now, wanted) - MIN(now, wanted);
	}
	return changes;
}

static void list_probes(const struct arming *arming, const struct shard *shard,
			struct probe_list *sites, struct probe_list *returns)
{
	for (uint32_t i = 0; i < shard->function_count; i++) {
		const struct function *function = &shard->functions[i];

		if (function->wanted_level == LEVEL_COUNTED)
			probe_list_add_entry(sites, function, LEVEL_COUNTED, shard->generation);
		if (function->wanted_level != LEVEL_TRACED)
			continue;
		for (size_t j = 0; j < function->plan->site_count; j++) {
			const struct site *site = &function->plan->sites[j];

			if (site->optional && !arming->some_untraced && !function->pinned)
				continue;
			add_probe(sites, function, site, LEVEL_TRACED, shard->generation);
			if (site->roles & SITE_URETPROBE)
				add_probe(returns, function, site, LEVEL_TRACED, shard->generation);
			if (site->roles & SITE_RESUME && site->return_address)
				idmap_set(&function->module->return_watchers, site->return_address,
					  function->index);
		}
	}
}

static void give_up_on(const struct arming *arming, union cookie cookie)
{
	struct function *function = arming->functions.items[cookie.function];
	const struct site *site = &function->plan->sites[cookie.site];

	idmap_remove(&function->module->return_watchers, site->return_address);
	if (site->roles == SITE_RESUME)
		return;
	function->wanted_level = LEVEL_NONE;
	function->reason = "the kernel refuses to probe one of its instructions";
}

static int attach(const struct arming *arming, const struct shard *shard,
		  const struct probe_list *list, enum kernel_program program, struct links *links)
{
	const struct attach_request request = {
		.program_fd = kernel_program_fd(arming->kernel, program),
		.file_fd = shard->functions->module->fd,
		.pid = shard->process->pid,
		.on_return = program == PROGRAM_RETURN,
		.offsets = list->offsets.items,
		.cookies = list->cookies.items,
		.count = list->offsets.count,
	};
	u32_array refused = { 0 };
	int err = request.cookies ? attach_probes(&request, links, &refused) : 0;

	ARRAY_FOREACH(index, refused)
		give_up_on(arming, (union cookie){ .value = request.cookies[*index] });
	ARRAY_FREE(refused);
	/* A process that has just ended needs no probes. */
	return err == -ESRCH ? 0 : err;
}

static void hand_over(const struct arming *arming, const struct shard *shard)
{
	volatile struct function_state *states = kernel_functions(arming->kernel);

	for (uint32_t i = 0; i < shard->function_count; i++) {
		const struct function *function = &shard->functions[i];

		states[function_number(function)].generation =
			function->wanted_level >= LEVEL_COUNTED ? shard->generation : 0;
	}
}

int arming_apply(struct arming *arming, struct shard *shard)
{
	CLEANUP(probe_list_done) struct probe_list sites = { 0 };
	CLEANUP(probe_list_done) struct probe_list returns = { 0 };
	struct links fresh = { 0 };
	int err;

	shard->generation = shard->generation % MAX_GENERATION + 1;
	list_probes(arming, shard, &sites, &returns);
	shard->probe_count = sites.offsets.count + returns.offsets.count;
	err = attach(arming, shard, &sites, PROGRAM_SITE, &fresh);
	err = err ?: attach(arming, shard, &returns, PROGRAM_RETURN, &fresh);
	hand_over(arming, shard);
	links_close(&shard->links);
	shard->links.fds = fresh.fds;
	arming->pending_shards -= shard->pending;
	shard->pending = shard->urgent = false;
	if (err) {
		CLEANUP(freep)
		char *what = xasprintf("cannot probe %s", shard->functions->module->name);

		return support_explain(err, what);
	}
	return 0;
}

void arming_cancel(struct arming *arming, struct shard *shard)
{
	for (uint32_t i = 0; i < shard->function_count; i++)
		shard->functions[i].wanted_level = shard->functions[i].level;
	arming->pending_shards -= shard->pending;
	shard->pending = shard->urgent = false;
}

size_t arming_close_next(struct arming *arming)
{
	ARRAY_FOREACH(shard, arming->shards) {
		size_t probes = shard->probe_count;

		if (probes) {
			links_close(&shard->links);
			shard->probe_count = 0;
			return probes;
		}
	}
	return 0;
}

/* Removals take one lock, so closers that all start at once mostly wake each other in vain. */
void arming_close(struct arming *arming)
{
	ARRAY_FOREACH(shard, arming->shards) {
		links_close(&shard->links);
		if (shard->probe_count && shard != &ARRAY_LAST(arming->shards))
			usleep(shard->probe_count * REMOVAL_US);
		shard->probe_count = 0;
	}
}

void arming_done(struct arming *arming)
{
	arming_close(arming);
	ARRAY_FOREACH(shard, arming->shards)
		links_finish(&shard->links);
	ARRAY_FREE(arming->shards);
	ARRAY_FREE(arming->functions);
	arming->pending_shards = 0;
}
