#include "capture/probes/child_cleanup.h"

#include "capture/uprobe/closers.h"

#include <fcntl.h>

struct cleanup {
	struct attach_request request;
	struct probe_list probes;
};

static void clean(void *argument)
{
	CLEANUP(freep) struct cleanup *cleanup = argument;
	struct links links = { 0 };
	u32_array refused = { 0 };

	links_open(&cleanup->request, &links, &refused);
	links_close_here(&links);
	ARRAY_FREE(refused);
	closep(&cleanup->request.file_fd);
	probe_list_done(&cleanup->probes);
}

static void clean_module(const struct probe_set *set, const struct module *module)
{
	struct cleanup *cleanup = NEW(struct cleanup);

	ARRAY_FOREACH(batch, set->batches) {
		for (size_t i = 0; batch->module == module && i < batch->sites.offsets.count; i++) {
			ARRAY_PUSH(cleanup->probes.offsets, batch->sites.offsets.items[i]);
			ARRAY_PUSH(cleanup->probes.cookies, 0);
		}
	}
	cleanup->request =
		probe_list_request(&cleanup->probes, set->kernel, PROGRAM_SITE, module, getpid());
	cleanup->request.file_fd = fcntl(module_probed_fd(module), F_DUPFD_CLOEXEC, 0);
	closers_submit(clean, cleanup, CLOSER_SHARES_CORE);
}

void child_cleanup_start(const struct probe_set *set)
{
	ARRAY_FOREACH(module, set->processes->registry.all) {
		if (!(*module)->is_shared && probe_set_count(set, *module))
			clean_module(set, *module);
	}
}
