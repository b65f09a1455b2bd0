/*
 * At each start a uprobe_multi link is put on fprofbpf's own code, and hit from a second thread and
 * from a vfork child. Unpatched, Linux 6.6 to 6.9 miss the thread, and 6.10 and 6.11 take the child
 * for its parent. Either fault, or no uprobe_multi, means tracefs events.
 */
#include "capture/uprobe/backend.h"

#include "base/alloc.h"
#include "base/thread.h"
#include "capture/arch/stubs.h"
#include "capture/sys/bpf_features.h"
#include "capture/sys/self_exe.h"
#include "capture/uprobe/closers.h"
#include "capture/uprobe/leaks.h"
#include "capture/uprobe/multi.h"
#include "capture/uprobe/trace_events.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>

static const struct uprobe_backend by_multi = {
	.open = multi_link_create,
	.close = multi_link_close,
	.max_probes = SIZE_MAX,
	.has_uretprobes = true,
	.can_share = true,
};

static const struct uprobe_backend by_events = {
	.open = event_link_create,
	.close = event_link_close,
	.uses_tracefs = true,
	.max_probes = 10000, /* each definition of a probe searches all the others */
	.children_self_clean = true,
};

static struct uprobe_backend backend;

/* Adds 1 to the only value in @counter. */
static int load_counting_program(int counter)
{
	const struct bpf_insn code[] = {
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, counter },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 1 },
		{ BPF_STX | BPF_DW | BPF_ATOMIC, BPF_REG_1, BPF_REG_0, 0, BPF_ADD },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	struct bpf_prog_load_opts options = {
		.sz = sizeof(options),
		.expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI,
	};

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", code, ARRAY_SIZE(code),
			     &options);
}

static int link_to_stub(int program)
{
	CLEANUP(closep) int file = self_exe_open();
	const uint64_t offset = self_exe_offset(calibration_trial);
	const struct attach_request request = {
		.program_fd = program,
		.file_fd = file,
		.pid = getpid(),
		.offsets = &offset,
		.count = 1,
	};

	return file < 0 ? file : multi_link_create(&request);
}

static uint64_t hits(int counter)
{
	uint64_t count = 0;

	bpf_map_lookup_elem(counter, &(uint32_t){ 0 }, &count);
	return count;
}

static void *hit_in_thread(void *unused)
{
	calibration_trial();
	return unused;
}

static bool sees_other_threads(int counter)
{
	pthread_t thread;

	return start_small_thread(&thread, hit_in_thread, NULL) && !pthread_join(thread, NULL) &&
	       hits(counter) == 1;
}

static int hit_in_child(void *unused)
{
	(void)unused;
	calibration_trial();
	return 0;
}

static bool ignores_vfork_child(int counter)
{
	CLEANUP(freep) char *stack = xcalloc(1, SMALL_STACK_BYTES);
	uint64_t before = hits(counter);
	/* With no exit signal, so that nothing takes it for a command. */
	pid_t child = clone(hit_in_child, stack + SMALL_STACK_BYTES,
			    CLONE_VM | CLONE_VFORK | CLONE_FILES, NULL);

	while (child > 0 && waitpid(child, NULL, __WALL) < 0 && errno == EINTR)
		continue;
	return child > 0 && hits(counter) == before;
}

static void close_link(void *fd)
{
	multi_link_close((int)(intptr_t)fd);
}

static void take(const struct uprobe_backend *chosen, const char *reason)
{
	backend = *chosen;
	backend.reason = reason;
}

static void try_multi(void)
{
	CLEANUP(closep)
	int counter = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(uint32_t), sizeof(uint64_t),
				     1, NULL);
	CLEANUP(closep) int program = counter < 0 ? counter : load_counting_program(counter);
	int link = program < 0 ? program : link_to_stub(program);

	if (link == -EINVAL || link == -EOPNOTSUPP)
		take(&by_events, "this kernel has no uprobe_multi");
	else if (link < 0) /* loading the real programs will fail too, and explain it */
		take(&by_multi, "it could not be tried");
	else if (!sees_other_threads(counter))
		take(&by_events,
		     "this kernel's uprobe_multi sees only the main thread of a process");
	else if (!ignores_vfork_child(counter))
		take(&by_events, "this kernel's uprobe_multi takes a vfork child for its parent");
	else
		take(&by_multi, "it sees every thread, and no other process");
	if (link >= 0)
		closers_submit(close_link, (void *)(intptr_t)link, 0);
}

static void choose(void)
{
	const char *wish = getenv("FPROFBPF_TRACEFS");

	leaks_can_be_noted();
	if (wish && !strcmp(wish, "1"))
		take(&by_events, "FPROFBPF_TRACEFS=1 asks for them");
	else if (!kernel_has_all_features())
		take(&by_events, "this kernel has no uprobe_multi, or not the BPF helpers for it");
	else
		try_multi();
}

const struct uprobe_backend *uprobe_backend(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, choose);
	return &backend;
}
