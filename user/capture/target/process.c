#include "capture/target/process.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/arch/thread_setup.h"
#include "capture/launch/ldso_progress.h"
#include "capture/uprobe/backend.h"

#include "records.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/uio.h>

#define MAX_SEGMENT_GAP (4 << 20)
#define CONFIRMATIONS 32

bool process_is_alive(const struct process *process)
{
	return process->life == LIFE_RUNNING && pidfd_is_alive(process->pidfd);
}

bool process_maps(const struct process *process, const struct module *module)
{
	return modules_contain(&process->modules, module);
}

/* These addresses are chosen anew at each exec, unless randomization is off. */
static uint64_t read_image_mark(uint32_t tid)
{
	return procfs_auxv(tid, AT_RANDOM) + procfs_auxv(tid, AT_ENTRY);
}

/* Shared memory has a name, but is no file that a program was loaded from. */
static bool is_memory(const struct maps_line *line)
{
	static const char *const starts[] = { "/anon_hugepage", "/dev/", "/memfd:", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (!strncmp(line->path, starts[i], strlen(starts[i])))
			return true;
	}
	return !line->inode;
}

/* @code is @file, or may be a copy of some of it. */
static void open_mapping(struct process *process, struct module_query query,
			 const struct maps_line *code, const struct maps_line *file)
{
	struct module *module;

	query.line = file;
	query.is_program = code->start <= process->entry && process->entry < code->end;
	module = registry_find(process->registry, &query);
	if (module)
		ARRAY_PUSH(process->opening, (struct mapping){ code->start, code->end, file->offset,
							       module, file->start, code != file });
}

static void read_mappings(struct process *process, uint32_t tid)
{
	int fd = procfs_open(tid, "maps");
	CLEANUP(fclosep) FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	struct module_query query = { .tid = tid,
				      .mapped = &process->modules,
				      .needs_wary_plan = process->has_execed,
				      .has_shadow_stack = process->has_execed &&
							  process->image_ns &&
							  thread_has_shadow_stack(tid) };
	struct maps_line line, file = { 0 }, copy = { 0 }; /* the last of each */
	CLEANUP(freep) char *text = NULL;
	CLEANUP(freep) char *file_text = NULL;
	size_t capacity = 0, file_capacity = 0;

	process->entry = procfs_auxv(tid, AT_ENTRY);
	process->registry->has_other_roots |= procfs_has_other_root(tid);
	while (maps && getline(&text, &capacity, maps) > 0 && procfs_parse_maps_line(text, &line)) {
		/* Moved code has the rest of its file near it, on at least one side. */
		if (!is_memory(&line) && copy.end && line.start - copy.end <= MAX_SEGMENT_GAP)
			open_mapping(process, query, &copy, &line);
		if (line.executable && (line.inode || !strcmp(line.path, VDSO_PATH)))
			open_mapping(process, query, &line, &line);
		if (!is_memory(&line)) {
			file = line;
			copy.end = 0;
			SWAP(text, file_text);
			SWAP(capacity, file_capacity);
		} else if (line.executable && strcmp(line.path, VDSO_PATH) != 0) {
			copy = line;
			if (file.end && line.start - file.end <= MAX_SEGMENT_GAP)
				open_mapping(process, query, &line, &file);
		}
	}
}

static bool find_bias(struct mapping *mapping)
{
	const struct binary *binary = mapping->module->binary;

	return mapping->is_moved
		       ? binary_bias_beside(binary, mapping->neighbour, mapping->bias,
					    mapping->start, mapping->end, &mapping->bias)
		       : binary_load_bias(binary, mapping->start, mapping->bias, &mapping->bias);
}

static void put_first(module_array *modules, const struct module *program)
{
	ARRAY_FOREACH(module, *modules) {
		if (program && *module == program)
			SWAP(*module, modules->items[0]);
	}
}

static void add_mapping(struct process *process, struct mapping mapping)
{
	struct module *module = mapping.module;

	if (module->state != MODULE_OPEN || process_mapping_at(process, mapping.start) ||
	    !find_bias(&mapping))
		return;
	ARRAY_PUSH(process->mappings, mapping);
	if (!process_maps(process, module))
		ARRAY_PUSH(process->modules, module);
}

/* If the dynamic loader was run by name, the program is the file that is no library. */
static const struct module *find_program(const struct process *process)
{
	const struct mapping *entered = process_mapping_at(process, process->entry);

	if (!entered || !name_is_ldso(entered->module->name))
		return entered ? entered->module : NULL;
	ARRAY_FOREACH(module, process->modules) {
		if (!*binary_soname((*module)->binary) && !strstr((*module)->name, ".so"))
			return *module;
	}
	return entered->module;
}

static void take_mappings(struct process *process)
{
	process->image = IMAGE_KNOWN;
	if (process->opening.count)
		process->modules.count = process->mappings.count = 0;
	ARRAY_FOREACH(mapping, process->opening)
		add_mapping(process, *mapping);
	ARRAY_FREE(process->opening);
	put_first(&process->modules, find_program(process));
}

void process_take_modules(struct process *process)
{
	if (process->image != IMAGE_OPENING)
		return;
	ARRAY_FOREACH(mapping, process->opening) {
		if (mapping->module->state == MODULE_OPENING)
			return;
	}
	take_mappings(process);
	ARRAY_FOREACH(module, process->modules) {
		if (!(*module)->has_bound_leaves)
			module_bind_leaves(*module, &process->modules);
	}
}

void process_refresh(struct process *process)
{
	uint32_t tid = process_is_alive(process) ? procfs_live_thread(process->pid) : 0;

	process->opening.count = 0;
	if (tid)
		read_mappings(process, tid);
	/* One that ends meanwhile seems to have unmapped some. */
	if (tid && !procfs_has_memory(tid))
		process->opening.count = 0;
	process->image = IMAGE_OPENING;
	process_take_modules(process);
}

bool process_has_new_image(const struct process *process)
{
	uint64_t mark =
		process_is_alive(process) ? read_image_mark(procfs_live_thread(process->pid)) : 0;

	return mark && process->image_mark && mark != process->image_mark;
}

void process_forget_image(struct process *process)
{
	process->modules.count = process->mappings.count = process->opening.count = 0;
	runtimes_detach(&process->runtimes);
	*process->comm = '\0';
	free(TAKE(process->exec_name));
	process->has_execed = true;
	process->image = IMAGE_STALE;
	process->coverage = COVERAGE_PARTIAL;
	if (process->admission == ADMISSION_INHERITED)
		process->admission = ADMISSION_WAITING;
}

static struct runtime_host host_of(const struct process *process)
{
	return (struct runtime_host){ .pid = process->pid,
				      .pidfd = process->pidfd,
				      .image_ns = process->image_ns };
}

bool process_attach_runtimes(struct process *process, struct kernel *kernel,
			     struct catalog *catalog)
{
	const struct module *program = process_program(process);
	struct runtime_host host = host_of(process);
	bool needs_samples = false;

	host.kernel = kernel;
	host.catalog = catalog;
	ARRAY_FOREACH(mapping, process->mappings) {
		if (mapping->module == program)
			host.program = (struct loaded_file){ program, mapping->bias };
	}
	ARRAY_FOREACH(mapping, process->mappings) {
		host.file = (struct loaded_file){ mapping->module, mapping->bias };
		needs_samples |= runtimes_attach(&process->runtimes, &host);
	}
	return needs_samples;
}

bool process_poll_runtimes(struct process *process)
{
	struct runtime_host host = host_of(process);

	return runtimes_poll(&process->runtimes, &host);
}

static int explain_missing_program(uint32_t pid, int err)
{
	CLEANUP(freep) char *state = procfs_status(pid, "State");
	CLEANUP(freep) char *name = procfs_status(pid, "Name");

	if (err == -EACCES || err == -EPERM)
		return log_error(err, "no permission to read process %u; run it with sudo", pid);
	if (!state || state[0] == 'Z' || state[0] == 'X')
		return log_error(-ESRCH, "process %u has exited; pick a running one", pid);
	return log_error(-EINVAL,
			 "pid %u (%s) is a kernel thread, which has no user code; pick a process",
			 pid, name ?: "?");
}

static int check_program(uint32_t pid)
{
	CLEANUP(closep) int fd = procfs_open(procfs_live_thread(pid) ?: pid, "exe");
	CLEANUP(freep) char *name = procfs_status(pid, "Name");
	unsigned char identity[EI_NIDENT] = { 0 };

	if (fd < 0)
		return explain_missing_program(pid, fd);
	if (read(fd, identity, sizeof(identity)) > 0 && identity[EI_CLASS] != ELFCLASS64)
		return log_error(-EOPNOTSUPP, "cannot profile %s (pid %u): %s", name ?: "?", pid,
				 module_strerror(-EOPNOTSUPP));
	return 0;
}

static uint64_t read_cpu_clock(uint32_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid((pid_t)pid, &clock) ? 0 : clock_ns(clock);
}

struct process *process_new(uint32_t pid, struct registry *registry, const struct process *parent)
{
	struct process *process = NEW(struct process);

	*process = (struct process){
		.pid = pid, .pidfd = -1, .registry = registry, .image = IMAGE_STALE
	};
	if (!parent)
		return process;
	process->is_child = true;
	process->has_execed = parent->has_execed;
	process->entry = parent->entry;
	process->image = parent->image == IMAGE_KNOWN ? IMAGE_KNOWN : IMAGE_STALE;
	if (parent->admission == ADMISSION_TAKEN || parent->admission == ADMISSION_INHERITED)
		process->admission = ADMISSION_INHERITED;
	process->cgroup = parent->cgroup ? xstrdup(parent->cgroup) : NULL;
	process->exec_name = parent->exec_name ? xstrdup(parent->exec_name) : NULL;
	process->pid_namespace = parent->pid_namespace;
	ARRAY_FOREACH(module, parent->modules)
		ARRAY_PUSH(process->modules, *module);
	ARRAY_FOREACH(mapping, parent->mappings)
		ARRAY_PUSH(process->mappings, *mapping);
	return process;
}

struct process *process_find(uint32_t pid, struct registry *registry)
{
	struct process *process = process_new(pid, registry, NULL);

	process->pidfd = pidfd_open((pid_t)pid, 0);
	process->image_mark = read_image_mark(pid);
	process->life = process->pidfd < 0 ? LIFE_ENDED : LIFE_RUNNING;
	process->leader = procfs_live_thread(pid) == pid ? LEADER_RUNS : LEADER_LOST;
	process->earlier_cpu_ns = read_cpu_clock(pid);
	return process;
}

int process_open(uint32_t pid, struct registry *registry, struct process **ret)
{
	CLEANUP(process_freep) struct process *process = NULL;
	uint64_t leader = procfs_status_number(pid, "Tgid");
	int err;

	if (pid == (uint32_t)getpid())
		return log_error(-EINVAL, "pid %u is this fprofbpf; pick another process", pid);
	if (leader && leader != pid)
		return log_error(-EINVAL,
				 "%u is a thread of process %" PRIu64 "; use --pid %" PRIu64, pid,
				 leader, leader);
	process = process_find(pid, registry);
	if (process->pidfd < 0)
		return log_error(-ESRCH, "no such process: pid %u; find it with ps or pgrep%s", pid,
				 procfs_pid_namespace(getpid()) == HOST_PID_NAMESPACE
					 ? ""
					 : ", or give this container the host's PID namespace");
	err = check_program(pid);
	if (err)
		return err;
	process_refresh(process);
	*ret = TAKE(process);
	return 0;
}

int process_check_code(const struct process *process)
{
	return process->modules.count
		       ? 0
		       : log_error(-ENOEXEC,
				   "cannot read the code of process %u; is it still running?",
				   process->pid);
}

void process_free(struct process *process)
{
	if (!process)
		return;

	runtimes_detach(&process->runtimes);
	free(process->exec_name);
	free(process->cgroup);
	ARRAY_FREE(process->modules);
	ARRAY_FREE(process->mappings);
	ARRAY_FREE(process->opening);
	ARRAY_FREE(process->linked);
	closep(&process->pidfd);
	free(process);
}

const struct mapping *process_mapping_at(const struct process *process, uint64_t address)
{
	size_t low = 0, high = process->mappings.count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct mapping *mapping = &process->mappings.items[middle];

		if (address < mapping->start)
			high = middle;
		else if (address >= mapping->end)
			low = middle + 1;
		else
			return mapping;
	}
	return NULL;
}

struct function *process_function_at(const struct process *process, uint64_t address)
{
	const struct mapping *mapping = process_mapping_at(process, address);
	uint32_t index;

	if (!mapping)
		return runtimes_function_at(&process->runtimes, address);
	index = binary_function_at(mapping->module->binary, address - mapping->bias);
	return index == NO_ID ? NULL : &mapping->module->functions[index];
}

static bool maps_file_at(uint32_t pid, const struct module *module, uint64_t address)
{
	int fd = procfs_open(pid, "maps");
	CLEANUP(fclosep) FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	CLEANUP(freep) char *text = NULL;
	struct maps_line line;
	size_t capacity = 0;

	while (maps && getline(&text, &capacity, maps) > 0 && procfs_parse_maps_line(text, &line)) {
		if (address < line.end)
			return address >= line.start && line.executable &&
			       line.inode == module->inode;
	}
	return false;
}

static bool shows_no_breakpoint(uint32_t pid, uint64_t address)
{
	code_unit code;

	return process_vm_readv((pid_t)pid, &(struct iovec){ &code, sizeof(code) }, 1,
				&(struct iovec){ (void *)address, sizeof(code) }, 1,
				0) == sizeof(code) &&
	       code != BREAKPOINT;
}

bool process_lacks_breakpoint(const struct process *process, const struct module *module,
			      uint64_t address)
{
	ARRAY_FOREACH(mapping, process->mappings) {
		uint64_t place = address + mapping->bias;
		int looks = 0;

		if (mapping->module != module || place < mapping->start || place >= mapping->end)
			continue;
		/* A host of plugins may be putting one library after another there. */
		while (looks < CONFIRMATIONS && shows_no_breakpoint(process->pid, place) &&
		       maps_file_at(process->pid, module, place))
			looks++;
		return looks == CONFIRMATIONS;
	}
	return false;
}

bool process_has_binary(const struct process *process, bool (*test)(const struct binary *binary))
{
	ARRAY_FOREACH(module, process->modules) {
		struct object_names names = module_names(*module);

		if (!object_is_c_runtime(&names) && test((*module)->binary))
			return true;
	}
	return false;
}

struct plan_options process_plan_options(const struct process *process, enum returns_mode returns)
{
	/* The C runtime always has the means to unwind. What counts is whether others use them. */
	return (struct plan_options){
		.returns = returns,
		.unsafe_process = process->has_execed || !uprobe_backend()->has_uretprobes ||
				  procfs_status_number(process->pid, "Seccomp") ||
				  process_has_binary(process, plan_binary_is_unsafe),
		.shadow_stack = thread_has_shadow_stack(process->pid),
	};
}

const char *process_name(const struct process *process)
{
	const struct module *program = process->modules.items[0];

	return *program->started_as ? program->started_as : program->name;
}

uint64_t process_cpu_ns(struct process *process)
{
	/* Once it has ended, its pid may be another's. */
	uint64_t used_ns = process->life == LIFE_RUNNING ? read_cpu_clock(process->pid) : 0;

	process->cpu_ns =
		MAX(process->cpu_ns,
		    used_ns ? used_ns - MIN(process->earlier_cpu_ns, used_ns) : process->ran_ns);
	return process->cpu_ns;
}
