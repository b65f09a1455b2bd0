#include "capture/process.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#define VDSO_PATH "[vdso]"

/* The vDSO is no file, but every 64-bit process has the same one as the collector. */
static int open_vdso(size_t size)
{
	const void *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (write(fd, image, size) <= 0) {
		close(fd);
		return -EIO;
	}
	return fd;
}

static int open_mapped_file(const struct process *process, const struct maps_line *line)
{
	CLEANUP(freep)
	char *by_range = xasprintf("map_files/%" PRIx64 "-%" PRIx64, line->start, line->end);
	CLEANUP(freep) char *by_path = xasprintf("root%s", line->path);
	struct stat status;
	int fd;

	if (!strcmp(line->path, VDSO_PATH))
		return open_vdso(line->end - line->start);
	fd = procfs_open(process->pid, by_range);
	if (fd != -EPERM)
		return fd;
	/* map_files needs CAP_SYS_ADMIN. The path will do if it still names the same file. */
	fd = procfs_open(process->pid, by_path);
	if (fd >= 0 && (fstat(fd, &status) || status.st_ino != line->inode)) {
		close(fd);
		return -ESTALE;
	}
	return fd;
}

static bool was_unreadable(const struct process *process, uint64_t inode)
{
	ARRAY_FOREACH(known, process->unreadable) {
		if (*known == inode)
			return true;
	}
	return false;
}

static struct module *add_module(struct process *process, const struct maps_line *line,
				 bool is_program)
{
	CLEANUP(freep) char *started_as = is_program ? procfs_started_as(process->pid) : NULL;
	/* No probe can go into the vDSO. */
	static const struct selection c_runtime_hidden;
	const struct selection *selection = line->inode ? process->selection : &c_runtime_hidden;
	const char *name = line->inode ? basename(line->path) : "linux-vdso.so.1";
	struct module *module = NULL;
	int fd = open_mapped_file(process, line);
	int err = fd < 0 ? fd : module_open(fd, name, started_as ?: "", selection, &module);

	if (err) {
		/* JIT code in a mapped file is no ELF, and a mapping may be gone by now. */
		if (err != -ENOEXEC && err != -ENOENT && err != -ESRCH)
			log_warning("%s is left out: %s", line->path, module_strerror(err));
		ARRAY_PUSH(process->unreadable, line->inode);
		return NULL;
	}
	module->neighbours = &process->modules;
	module->device = line->device;
	module->inode = line->inode;
	ARRAY_PUSH(process->modules, module);
	if (is_program) {
		ARRAY_LAST(process->modules) = process->modules.items[0];
		process->modules.items[0] = module;
	}
	return module;
}

static struct module *find_module(struct process *process, const struct maps_line *line)
{
	uint64_t entry;

	ARRAY_FOREACH(module, process->modules) {
		if ((*module)->device == line->device && (*module)->inode == line->inode)
			return *module;
	}
	if (was_unreadable(process, line->inode))
		return NULL;
	entry = procfs_auxv(process->pid, AT_ENTRY);
	return add_module(process, line, line->start <= entry && entry < line->end);
}

static uint64_t mapped_code_kb(const struct process *process)
{
	return procfs_status_number(process->pid, "VmLib");
}

void process_refresh(struct process *process)
{
	int fd = procfs_open(process->pid, "maps");
	CLEANUP(fclosep) FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	CLEANUP(freep) char *text = NULL;
	size_t capacity = 0;
	bool first = true;

	process->code_kb = mapped_code_kb(process);
	while (maps && getline(&text, &capacity, maps) > 0) {
		struct mapping mapping;
		struct maps_line line;

		if (first)
			process->mappings.count = 0;
		first = false;
		if (!procfs_parse_maps_line(text, &line) || !line.executable ||
		    (!line.inode && strcmp(line.path, VDSO_PATH) != 0))
			continue;
		mapping = (struct mapping){ line.start, line.end, 0, find_module(process, &line) };
		if (mapping.module && binary_load_bias(mapping.module->binary, line.start,
						       line.offset, &mapping.bias))
			ARRAY_PUSH(process->mappings, mapping);
	}
}

bool process_code_changed(const struct process *process)
{
	return mapped_code_kb(process) != process->code_kb;
}

static int explain_missing_program(uint32_t pid, int err)
{
	CLEANUP(freep) char *state = procfs_status(pid, "State");
	CLEANUP(freep) char *name = procfs_status(pid, "Name");

	if (err == -EACCES || err == -EPERM)
		return log_error(err, "no permission to read process %u; run it with sudo", pid);
	if (state && state[0] == 'Z' && procfs_status_number(pid, "Threads") > 1)
		return log_error(-ESRCH,
				 "the main thread of process %u has exited, so the kernel cannot "
				 "probe it; start it as `fprofbpf -- COMMAND` instead",
				 pid);
	if (!state || state[0] == 'Z' || state[0] == 'X')
		return log_error(-ESRCH, "process %u has exited; pick a running one", pid);
	return log_error(-EINVAL,
			 "pid %u (%s) is a kernel thread, which has no user code; pick a process",
			 pid, name ?: "?");
}

static int check_program(uint32_t pid)
{
	CLEANUP(closep) int fd = procfs_open(pid, "exe");
	CLEANUP(freep) char *name = procfs_status(pid, "Name");
	unsigned char identity[EI_NIDENT] = { 0 };

	if (fd < 0)
		return explain_missing_program(pid, fd);
	if (read(fd, identity, sizeof(identity)) > 0 && identity[EI_CLASS] != ELFCLASS64)
		return log_error(-EOPNOTSUPP, "cannot profile %s (pid %u): %s", name ?: "?", pid,
				 module_strerror(-EOPNOTSUPP));
	return 0;
}

int process_open(uint32_t pid, const struct selection *selection, struct process **ret)
{
	CLEANUP(process_freep) struct process *process = NEW(struct process);
	uint64_t leader = procfs_status_number(pid, "Tgid");
	int err;

	*process = (struct process){ .pid = pid, .pidfd = -1, .selection = selection };
	if (pid == (uint32_t)getpid())
		return log_error(-EINVAL, "pid %u is this fprofbpf; pick another process", pid);
	if (leader && leader != pid)
		return log_error(-EINVAL,
				 "%u is a thread of process %" PRIu64 "; use --pid %" PRIu64, pid,
				 leader, leader);
	process->pidfd = pidfd_open((pid_t)pid, 0);
	if (process->pidfd < 0)
		return log_error(-ESRCH, "no such process: pid %u; find it with ps or pgrep", pid);
	err = check_program(pid);
	if (err)
		return err;
	process_refresh(process);
	if (!process->modules.count)
		return log_error(-ENOEXEC,
				 "cannot read the code of process %u; is it still running?", pid);
	*ret = TAKE(process);
	return 0;
}

void process_free(struct process *process)
{
	if (!process)
		return;
	ARRAY_FOREACH(module, process->modules)
		module_free(*module);
	ARRAY_FREE(process->modules);
	ARRAY_FREE(process->mappings);
	ARRAY_FREE(process->unreadable);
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
		return NULL;
	index = binary_function_at(mapping->module->binary, address - mapping->bias);
	return index == NO_ID ? NULL : &mapping->module->functions[index];
}

struct plan_options process_plan_options(const struct process *process, enum returns_mode returns)
{
	CLEANUP(freep) char *features = procfs_status(process->pid, "x86_Thread_features");
	struct plan_options options = {
		.returns = returns,
		.unsafe_process = procfs_status_number(process->pid, "Seccomp") != 0,
		.shadow_stack = features && strstr(features, "shstk"),
	};

	/* The C runtime always has the means to unwind. What counts is whether others use them. */
	ARRAY_FOREACH(module, process->modules) {
		struct object_names names = module_names(*module);

		if (!object_is_c_runtime(&names) && plan_binary_is_unsafe((*module)->binary))
			options.unsafe_process = true;
	}
	return options;
}

const char *process_name(const struct process *process)
{
	const struct module *program = process->modules.items[0];

	return *program->started_as ? program->started_as : program->name;
}

uint64_t process_cpu_ns(struct process *process)
{
	clockid_t clock;

	/* Once it has ended, its pid may be another's. */
	if (!process->ended && !clock_getcpuclockid((pid_t)process->pid, &clock))
		process->cpu_ns = clock_ns(clock) ?: process->cpu_ns;
	return process->cpu_ns;
}
