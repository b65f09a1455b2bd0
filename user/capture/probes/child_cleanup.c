#include "capture/probes/child_cleanup.h"

#include "capture/sys/syscall_helper.h"
#include "capture/uprobe/closers.h"

#include <fcntl.h>
#include <sched.h>

struct cleanup {
	struct attach_request request;
	struct probe_list probes;
	int core; /* the same for all files */
};

static void clean(void *argument)
{
	CLEANUP(freep) struct cleanup *cleanup = argument;
	struct links links = { 0 };
	u32_array refused = { 0 };

	helpers_keep_to_core(cleanup->core);
	links_open(&cleanup->request, &links, &refused);
	links_close_here(&links);
	helpers_keep_to_core(ANY_CORE);
	ARRAY_FREE(refused);
	closep(&cleanup->request.file_fd);
	probe_list_done(&cleanup->probes);
}

static void clean_module(const struct probe_set *set, const struct module *module, int core)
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
	cleanup->core = core;
	closers_submit(clean, cleanup, false);
}

void child_cleanup_start(const struct probe_set *set)
{
	int core = sched_getcpu();

	ARRAY_FOREACH(module, set->processes->registry.all) {
		if (!(*module)->is_shared && probe_set_count(set, *module))
			clean_module(set, *module, core);
	}
}
