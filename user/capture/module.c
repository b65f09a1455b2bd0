#include "capture/module.h"

#include "base/log.h"

#include <errno.h>
#include <string.h>

struct object_names module_names(const struct module *module)
{
	return (struct object_names){ module->name, binary_soname(module->binary),
				      module->started_as };
}

struct function_names function_names(const struct function *function)
{
	struct binary *binary = function->module->binary;
	struct function_names names = { .demangled =
						binary_function_name(binary, function->index) };

	for (uint32_t i = 0; i < MAX_ALIASES; i++)
		names.symbols[i] = binary_function_alias(binary, function->index, i);
	return names;
}

static void select_functions(struct module *module, const struct selection *selection)
{
	struct object_names object = module_names(module);

	module->selected = selection_takes_object(selection, &object);
	module->hidden = !module->selected && object_is_c_runtime(&object);
	for (uint32_t i = 0; i < module->function_count; i++) {
		struct function *function = &module->functions[i];
		struct function_names names;

		*function = (struct function){ .module = module,
					       .index = i,
					       .catalog_id = NO_ID,
					       .lowest_level = LEVEL_TRACED,
					       .pinned = selection->all_pinned,
					       .selected = module->selected };
		if (!module->selected || !selection_needs_names(selection))
			continue;
		names = function_names(function);
		function->selected = selection_takes_function(selection, &names);
		function->collector = selection_is_collector(selection, &names);
		function->pinned |= selection_is_pinned(selection, &names);
	}
}

int module_open(int fd, const char *name, const char *started_as, const struct selection *selection,
		struct module **ret)
{
	CLEANUP(module_freep) struct module *module = NEW(struct module);
	int err;

	module->fd = fd;
	err = binary_open(fd, &module->binary);
	if (err)
		return err;
	module->name = xstrdup(name);
	module->started_as = xstrdup(started_as);
	module->function_count = binary_function_count(module->binary);
	module->functions = xcalloc(module->function_count, sizeof(*module->functions));
	select_functions(module, selection);
	*ret = TAKE(module);
	return 0;
}

void module_free(struct module *module)
{
	if (!module)
		return;
	for (uint32_t i = 0; i < module->function_count; i++)
		free(module->functions[i].seen);
	plan_free(module->plan);
	binary_free(module->binary);
	idmap_clear(&module->return_watchers);
	idmap_clear(&module->chain_ids);
	ARRAY_FREE(module->chains);
	close(module->fd);
	free(module->functions);
	free(module->name);
	free(module->started_as);
	free(module);
}

const char *module_strerror(int err)
{
	switch (err) {
	case -EOPNOTSUPP:
		return "it is 32-bit, or for another machine; only x86-64 programs can be "
		       "profiled, "
		       "so use a 64-bit build";
	case -ENOEXEC:
		return "it is not an ELF program or library; for a script, name its interpreter";
	case -EBADMSG:
		return "the ELF file is damaged; install or build it again";
	case -EACCES:
	case -EPERM:
		return "permission denied; run it with sudo";
	case -ENOENT:
		return "no such file; check the path";
	default:
		return strerror(-err);
	}
}

static bool is_probed_elsewhere(const void *context, const char *symbol)
{
	const struct module *importer = context;

	ARRAY_FOREACH(module, *importer->neighbours) {
		if (*module != importer && (*module)->selected &&
		    binary_defines((*module)->binary, symbol))
			return true;
	}
	return false;
}

void module_plan(struct module *module, struct plan_options options)
{
	if (module->plan || !module->selected)
		return;
	options.is_probed_elsewhere = module->neighbours ? is_probed_elsewhere : NULL;
	options.context = module;
	module->plan = plan_new(module->binary, &options);
	for (uint32_t i = 0; i < module->function_count; i++) {
		if (module->functions[i].selected)
			module->functions[i].reason = plan_function(module->plan, i)->reason;
	}
}

struct tail_chain module_tail_chain(struct module *module, uint64_t return_address,
				    const struct function *callee)
{
	uint64_t key = return_address ^ (uintptr_t)callee * 0x9e3779b97f4a7c15ULL;
	uint32_t id = idmap_get(&module->chain_ids, key);

	if (id != NO_ID)
		return module->chains.items[id];
	if (!module->plan)
		return (struct tail_chain){ 0 };
	idmap_set(&module->chain_ids, key, module->chains.count);
	return *ARRAY_PUSH(
		module->chains,
		plan_tail_chain(module->plan, return_address,
				callee->module == module ? callee->index : NO_ID,
				binary_function_symbol(callee->module->binary, callee->index)));
}

static bool any_object_matches(const module_array *modules, const char *glob)
{
	ARRAY_FOREACH(module, *modules) {
		struct object_names names = module_names(*module);

		if (glob_matches_object(glob, &names))
			return true;
	}
	return false;
}

/* The first module that is @selected, or is not, and has a function that matches. */
static const struct module *find_match(const module_array *modules, const char *glob, bool selected)
{
	ARRAY_FOREACH(module, *modules) {
		if ((*module)->selected != selected)
			continue;
		for (uint32_t i = 0; i < (*module)->function_count; i++) {
			struct function_names names = function_names(&(*module)->functions[i]);

			if (glob_matches_function(glob, &names))
				return *module;
		}
	}
	return NULL;
}

static int check_function_globs(const module_array *modules, const char *option,
				const string_array *globs)
{
	ARRAY_FOREACH(glob, *globs) {
		const struct module *elsewhere;

		if (find_match(modules, *glob, true))
			continue;
		elsewhere = find_match(modules, *glob, false);
		if (elsewhere)
			return log_error(-ENODATA,
					 "%s '%s' matches no function outside %s, which is not "
					 "probed; add --object '%s'",
					 option, *glob, elsewhere->name, elsewhere->name);
		return log_error(-ENODATA,
				 "%s '%s' matches no function; `fprofbpf list` shows their names",
				 option, *glob);
	}
	return 0;
}

int modules_check_selection(const module_array *modules, const struct selection *selection)
{
	bool any_selected = false;
	int err;

	ARRAY_FOREACH(glob, selection->objects) {
		if (!any_object_matches(modules, *glob))
			return log_error(
				-ENODATA,
				"--object '%s' matches no program or library that is loaded; "
				"`fprofbpf list` shows their names",
				*glob);
	}
	err = check_function_globs(modules, "--only", &selection->only)
		      ?: check_function_globs(modules, "--gc", &selection->collectors);
	err = err ?: check_function_globs(modules, "--func", &selection->pinned);
	err = err ?: check_function_globs(modules, "--exclude", &selection->exclude);
	if (err)
		return err;
	ARRAY_FOREACH(module, *modules) {
		for (uint32_t i = 0; i < (*module)->function_count; i++) {
			if (!(*module)->functions[i].selected)
				continue;
			if (selection->only.count ||
			    binary_function_has_symbol((*module)->binary, i))
				return 0;
			any_selected = true;
		}
	}
	if (!any_selected && selection->exclude.count)
		return log_error(-ENODATA, "--exclude leaves no function; narrow its pattern");
	return log_error(-ENODATA,
			 "%s has no symbols; if it only starts another program, name that one, and "
			 "else use a build that is not stripped%s",
			 modules->count ? modules->items[0]->name : "the program",
			 any_selected ? ", or pass --only '*' to name its functions by address"
				      : "");
}

static void mark_level(const struct function *function, struct catalog *catalog, uint32_t id)
{
	if (function->plan && function->lowest_level <= LEVEL_ESTIMATED)
		catalog_mark_function(catalog, id, FUNCTION_ESTIMATED, NULL);
	if (!function->selected || function->reason) {
		catalog_mark_function(catalog, id, FUNCTION_UNMEASURED,
				      function->reason ?: REASON_NOT_SELECTED);
		return;
	}
	if (!function->module->armed || function->module->armed_late)
		catalog_mark_function(
			catalog, id, FUNCTION_PARTIAL,
			"loaded during the capture, so its first calls may be missing");
	if (function->lowest_level <= LEVEL_COUNTED)
		catalog_mark_function(catalog, id, FUNCTION_SAMPLED, NULL);
}

uint32_t function_register(struct function *function, struct catalog *catalog)
{
	const struct module *module = function->module;
	uint32_t object =
		catalog_add_object(catalog, module->name, binary_build_id(module->binary));

	if (function->catalog_id == NO_ID)
		function->catalog_id = catalog_add_function(
			catalog, object, function->called_as ?: function_names(function).demangled);
	if (function->collector)
		catalog_mark_function(catalog, function->catalog_id, FUNCTION_COLLECTOR, NULL);
	mark_level(function, catalog, function->catalog_id);
	return function->catalog_id;
}
