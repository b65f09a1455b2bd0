#include "capture/probes.h"

#include "base/log.h"
#include "capture/support.h"

#include <errno.h>

typedef ARRAY(struct site) site_array;

static int compare_sites(const void *a, const void *b)
{
	return COMPARE(((const struct site *)a)->address, ((const struct site *)b)->address);
}

static void trace_function(struct function *function, site_array *sites)
{
	const struct function_plan *plan = plan_function(function->module->plan, function->index);

	function->traced = true;
	function->entry_repeats = plan->entry_repeats;
	function->never_called = plan->never_called;
	function->jumps_unseen = plan->jumps_unseen;
	for (size_t i = 0; i < plan->site_count; i++)
		ARRAY_PUSH(*sites, plan->sites[i]);
}

/* Plans share an instruction when one function's resume site is another's own site. */
static void merge_site(struct site *into, const struct site *from)
{
	struct site resume = from->roles & SITE_RESUME ? *from : *into;

	if (from->roles & ~SITE_RESUME) {
		uint8_t roles = into->roles;

		*into = *from;
		into->roles |= roles;
	}
	into->roles |= resume.roles & SITE_RESUME;
	into->return_address = resume.return_address;
}

static void add_probes(struct probes *probes, struct module *module, site_array *sites)
{
	size_t first = probes->table.count;

	ARRAY_SORT(*sites, compare_sites);
	ARRAY_FOREACH(site, *sites) {
		if (site->roles & SITE_RESUME && site->return_address)
			idmap_set(&module->watched_returns, site->return_address, true);
		if (probes->table.count > first &&
		    ARRAY_LAST(probes->table).site.address == site->address)
			merge_site(&ARRAY_LAST(probes->table).site, site);
		else
			ARRAY_PUSH(probes->table, (struct probe){ *site, module });
	}
}

static uint64_t cookie_of(const struct site *site, uint32_t probe)
{
	union cookie cookie = { .value = 0 };

	cookie.probe = probe;
	cookie.is_entry = !!(site->roles & SITE_ENTRY);
	if (cookie.is_entry)
		cookie.slot_offset = MIN(site->slot_offset, COOKIE_MAX_SLOT_OFFSET);
	cookie.is_conditional = site->roles & SITE_TAIL && site->condition != SITE_ALWAYS;
	if (cookie.is_conditional)
		cookie.condition = site->condition;
	return cookie.value;
}

static void give_up_on(struct probe *probe)
{
	struct function *function = probe_function(probe);

	idmap_remove(&probe->module->watched_returns, probe->site.return_address);
	if (probe->site.roles == SITE_RESUME)
		return;
	function->traced = false;
	function->reason = "the kernel refuses to probe one of its instructions";
}

static int attach(struct probes *probes, uint32_t pid, size_t first, enum kernel_program program)
{
	const struct module *module = probes->table.items[first].module;
	u64_array offsets = { 0 }, cookies = { 0 };
	u32_array refused = { 0 };
	struct attach_request request = {
		.program_fd = kernel_program_fd(probes->kernel, program),
		.file_fd = module->fd,
		.pid = pid,
		.on_return = program == PROGRAM_RETURN,
	};
	int err;

	for (size_t i = first; i < probes->table.count; i++) {
		const struct site *site = &probes->table.items[i].site;
		uint64_t offset;

		if (request.on_return && !(site->roles & SITE_URETPROBE))
			continue;
		if (!binary_offset_of(module->binary, site->address, &offset)) {
			give_up_on(&probes->table.items[i]);
			continue;
		}
		ARRAY_PUSH(offsets, offset);
		ARRAY_PUSH(cookies, cookie_of(site, i));
	}
	if (!cookies.items)
		return 0;
	request.offsets = offsets.items;
	request.cookies = cookies.items;
	request.count = offsets.count;
	err = attach_probes(&request, &probes->links, &refused);
	ARRAY_FOREACH(index, refused)
		give_up_on(&probes->table
				    .items[(union cookie){ .value = cookies.items[*index] }.probe]);
	ARRAY_FREE(offsets);
	ARRAY_FREE(cookies);
	ARRAY_FREE(refused);
	return err;
}

int probes_arm(struct probes *probes, const struct process *process, struct module *module)
{
	size_t first = probes->table.count;
	site_array sites = { 0 };
	int err;

	module->armed = true;
	for (uint32_t i = 0; i < module->function_count; i++) {
		if (module->functions[i].selected && !module->functions[i].reason)
			trace_function(&module->functions[i], &sites);
	}
	add_probes(probes, module, &sites);
	ARRAY_FREE(sites);
	if (probes->table.count == first)
		return 0;
	if (probes->table.count > MAX_PROBES)
		return log_error(-E2BIG, "more than %d probes; narrow them with --object or --only",
				 MAX_PROBES);
	err = attach(probes, process->pid, first, PROGRAM_SITE)
		      ?: attach(probes, process->pid, first, PROGRAM_RETURN);
	for (uint32_t i = 0; i < module->function_count; i++)
		probes->traced_functions += module->functions[i].traced;
	/* A process that has just ended needs no probes. */
	if (err && err != -ESRCH) {
		CLEANUP(freep) char *what = xasprintf("cannot probe %s", module->name);

		return support_explain(err, what);
	}
	return 0;
}

void probes_done(struct probes *probes)
{
	links_finish(&probes->links);
	ARRAY_FREE(probes->table);
}
