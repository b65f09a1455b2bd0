#include "capture/kernel.h"

#include "base/alloc.h"
#include "base/log.h"
#include "capture/support.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/pidfd.h>

#include "capture/attach.h"
#include "fprofbpf.skel.h"

#define RECORDS_PER_DRAIN 200000
#define THREADS_PER_DRAIN 16

struct kernel {
	struct fprofbpf_bpf *bpf;
	struct ring_buffer *ring;
	struct record_handler handler;
	size_t drained;
};

static __attribute__((format(printf, 2, 0))) int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list arguments)
{
	if (level == LIBBPF_DEBUG || !getenv("FPROFBPF_DEBUG"))
		return 0;
	return vfprintf(stderr, format, arguments);
}

static int handle_record(void *context, void *record, size_t size)
{
	struct kernel *kernel = context;

	if (kernel->handler.handle)
		kernel->handler.handle(kernel->handler.context, record, size);
	return ++kernel->drained < RECORDS_PER_DRAIN ? 0 : -EAGAIN;
}

static int load(struct kernel *kernel, size_t ring_bytes)
{
	struct fprofbpf_bpf *bpf = fprofbpf_bpf__open();
	int err;

	if (!bpf)
		return -errno;
	kernel->bpf = bpf;
	attach_prepare(bpf->progs.on_site);
	attach_prepare(bpf->progs.on_return);
	bpf_map__set_max_entries(bpf->maps.ring, ring_bytes);
	bpf->bss->shared.wake_bytes = ring_bytes / 8;
	err = fprofbpf_bpf__load(bpf);
	if (!err)
		err = fprofbpf_bpf__attach(bpf);
	if (err)
		return err;
	kernel->ring = ring_buffer__new(kernel_ring_fd(kernel), handle_record, kernel, NULL);
	return kernel->ring ? 0 : -errno;
}

int kernel_open(size_t ring_bytes, struct kernel **ret)
{
	CLEANUP(kernel_freep) struct kernel *kernel = NEW(struct kernel);
	int err;

	libbpf_set_print(print_libbpf);
	err = load(kernel, ring_bytes);
	if (err)
		return support_explain(err, "cannot load the BPF programs");
	*ret = TAKE(kernel);
	return 0;
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	ring_buffer__free(kernel->ring);
	fprofbpf_bpf__destroy(kernel->bpf);
	free(kernel);
}

volatile struct shared_state *kernel_shared(struct kernel *kernel)
{
	return &kernel->bpf->bss->shared;
}

int kernel_program_fd(const struct kernel *kernel, enum kernel_program program)
{
	const struct bpf_program *programs[] = {
		[PROGRAM_SITE] = kernel->bpf->progs.on_site,
		[PROGRAM_RETURN] = kernel->bpf->progs.on_return,
	};

	return bpf_program__fd(programs[program]);
}

int kernel_ring_fd(const struct kernel *kernel)
{
	return bpf_map__fd(kernel->bpf->maps.ring);
}

void kernel_set_handler(struct kernel *kernel, struct record_handler handler)
{
	kernel->handler = handler;
}

bool kernel_drain(struct kernel *kernel)
{
	bool emptied;

	kernel->drained = 0;
	emptied = ring_buffer__consume(kernel->ring) >= 0;
	kernel_shared(kernel)->woken = false;
	return emptied;
}

int kernel_watch_self(struct kernel *kernel, bool watch)
{
	struct thread_state state = { .tid = getpid(), .pid = getpid() };
	CLEANUP(closep) int self = pidfd_open(getpid(), 0);
	int threads = bpf_map__fd(kernel->bpf->maps.threads);

	if (self < 0)
		return -errno;
	return watch ? bpf_map_update_elem(threads, &self, &state, BPF_ANY)
		     : bpf_map_delete_elem(threads, &self);
}

int kernel_add_target(struct kernel *kernel, uint32_t pid)
{
	uint8_t present = true;

	return bpf_map_update_elem(bpf_map__fd(kernel->bpf->maps.targets), &pid, &present, BPF_ANY);
}

void kernel_remove_target(struct kernel *kernel, uint32_t pid)
{
	bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.targets), &pid);
}

static int iterate(struct kernel *kernel, const struct bpf_link *link)
{
	CLEANUP(closep) int iterator = bpf_iter_create(bpf_link__fd(link));
	char progress[THREADS_PER_DRAIN];
	ssize_t size;

	if (iterator < 0)
		return iterator;
	while ((size = read(iterator, progress, sizeof(progress))) != 0) {
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		kernel_drain(kernel);
	}
	return 0;
}

int kernel_find_threads(struct kernel *kernel)
{
	return iterate(kernel, kernel->bpf->links.find_threads);
}

int kernel_locate_threads(struct kernel *kernel)
{
	return iterate(kernel, kernel->bpf->links.locate_threads);
}

void kernel_visit_lost_hits(struct kernel *kernel,
			    void (*visit)(void *context, uint32_t probe, uint64_t hits),
			    void *context)
{
	int map = bpf_map__fd(kernel->bpf->maps.lost_hits);
	uint32_t probe;
	uint64_t hits;

	for (void *last = NULL; !bpf_map_get_next_key(map, last, &probe); last = &probe) {
		if (!bpf_map_lookup_elem(map, &probe, &hits))
			visit(context, probe, hits);
	}
}
