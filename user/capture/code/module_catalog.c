/* How modules and their functions appear in a catalog. */
#include "base/log.h"
#include "capture/code/gc_functions.h"
#include "capture/code/module.h"
#include "capture/sys/memory.h"

uint32_t module_register(const struct module *module, struct catalog *catalog)
{
	return catalog_add_object(catalog, module->title, module->build_id ?: "");
}

uint32_t function_object(const struct function *function, struct catalog *catalog)
{
	if (function->is_runtime_import && !function->provider)
		return catalog_add_object(catalog, leaf_library(function), "");
	return module_register(function->provider ?: function->module, catalog);
}

static void mark_level(const struct function *function, struct catalog *catalog, uint32_t id)
{
	if (function->selected && !function->reason && function->lowest_level <= LEVEL_ESTIMATED)
		catalog_mark_function(catalog, id, FUNCTION_ESTIMATED, NULL);
	if (!function->selected || function->reason) {
		catalog_mark_function(catalog, id, FUNCTION_UNMEASURED,
				      function_is_missed(function) ? function->reason
								   : REASON_NOT_SELECTED);
		return;
	}
	if (function->plan && function->plan->incomplete)
		catalog_mark_function(catalog, id, FUNCTION_PARTIAL, function->plan->incomplete);
	if (function->lowest_level <= LEVEL_COUNTED || !function->plan)
		catalog_mark_function(catalog, id, FUNCTION_SAMPLED, NULL);
}

uint32_t function_register(struct function *function, struct catalog *catalog)
{
	if (function->catalog_id == NO_ID) {
		struct function_names names = function_names(function);

		function->catalog_id =
			catalog_add_function(catalog, function_object(function, catalog),
					     function->called_as ?: names.demangled ?: "?");
		if (function->module->is_source)
			catalog_set_source(catalog, function->catalog_id, function->module->name,
					   function->index);
		function->collector |= function->module->knows_collectors &&
				       !function->is_runtime_import &&
				       is_known_gc_function(function->module->binary, &names);
	}
	if (function->collector)
		catalog_mark_function(catalog, function->catalog_id, FUNCTION_COLLECTOR, NULL);
	if (function->is_named)
		catalog_mark_function(catalog, function->catalog_id, FUNCTION_NAMED, NULL);
	if (function->cut_short)
		function_cut_short(function, catalog);
	mark_level(function, catalog, function->catalog_id);
	return function->catalog_id;
}

void function_cut_short(struct function *function, struct catalog *catalog)
{
	function->cut_short = true;
	if (function->catalog_id != NO_ID)
		catalog_mark_function(catalog, function->catalog_id, FUNCTION_CUT_SHORT, NULL);
}

struct line_allowance module_line_allowance(uint64_t time_ns)
{
	struct line_allowance full = FULL_LINE_ALLOWANCE;

	return (struct line_allowance){ MIN(time_ns, full.time_ns), memory_to_spare(full.bytes) };
}

struct definitions {
	struct catalog *catalog;
	u64_array addresses;
	u32_array ids;
};

static void take_definition(void *context, size_t index, const struct source_frame *frames,
			    size_t count)
{
	const struct definitions *definitions = context;

	(void)count;
	if (frames->file)
		catalog_set_source(definitions->catalog, definitions->ids.items[index],
				   frames->file, frames->line);
}

void module_add_sources(struct module *module, struct catalog *catalog,
			struct line_request instructions, uint64_t time_ns)
{
	bool was_warned = module->hidden || binary_problem(module->binary);
	struct definitions wanted = { .catalog = catalog };

	for (uint32_t i = 0; i < module->function_count; i++) {
		const struct function *function = &module->functions[i];

		if (function->catalog_id == NO_ID || function_is_hidden(function) ||
		    i >= binary_function_count(module->binary))
			continue;
		ARRAY_PUSH(wanted.addresses, binary_function_address(module->binary, i));
		ARRAY_PUSH(wanted.ids, function->catalog_id);
	}
	if (instructions.count || wanted.ids.count)
		binary_resolve_lines(module->binary, instructions,
				     (struct line_request){ wanted.addresses.items,
							    wanted.ids.count,
							    { take_definition, &wanted } },
				     module_line_allowance(time_ns));
	ARRAY_FREE(wanted.addresses);
	ARRAY_FREE(wanted.ids);
	if (!was_warned && binary_problem(module->binary))
		log_warning("%s: %s", module->name, binary_problem(module->binary));
}
