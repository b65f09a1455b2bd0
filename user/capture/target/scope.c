#include "capture/target/scope.h"

#include "base/log.h"
#include "capture/sys/cgroups.h"
#include "capture/sys/syscall_helper.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

static bool cgroup_exists(const char *group)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup", "/sys/fs/cgroup/unified",
					     "/sys/fs/cgroup/systemd" };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		CLEANUP(freep) char *members = xasprintf("%s/%s/cgroup.procs", roots[i], group);

		if (!access(members, F_OK))
			return true;
	}
	return false;
}

int scope_check(const struct scope *scope)
{
	if (scope->cgroup && !cgroup_exists(scope->cgroup))
		return log_error(-ENOENT,
				 "no such control group: %s; `systemd-cgls` or /proc/PID/cgroup "
				 "shows their paths",
				 scope->cgroup);
	return 0;
}

char *scope_describe(const struct scope *scope)
{
	if (scope->comms.count)
		return xasprintf("processes named %s%s", scope->comms.items[0],
				 scope->comms.count > 1 ? " and others" : "");
	if (scope->unit)
		return xasprintf("unit %s", scope->unit);
	return scope->cgroup ? xasprintf("cgroup %s", scope->cgroup) : xstrdup("all processes");
}

static bool comm_matches(const struct scope *scope, const char *comm)
{
	ARRAY_FOREACH(glob, scope->comms) {
		/* The kernel cuts a long name short. */
		if (!fnmatch(*glob, comm, 0) || !strncmp(*glob, comm, MAX_COMM_LENGTH))
			return true;
	}
	return !scope->comms.count;
}

static bool matches(const struct scope *scope, uint32_t pid, const char *comm)
{
	CLEANUP(freep) char *name = comm ? NULL : procfs_comm(pid);
	CLEANUP(freep) char *cgroup = NULL;

	/* A helper, of this capture or another, is never a target. */
	if (!strcmp(comm ?: name, HELPER_NAME) || !comm_matches(scope, comm ?: name))
		return false;
	cgroup = scope->cgroup || scope->unit ? procfs_cgroup(pid) : NULL;
	return (!scope->cgroup || cgroup_is_within(cgroup, scope->cgroup)) &&
	       (!scope->unit || cgroup_has_unit(cgroup, scope->unit));
}

bool scope_may_have_matched(const struct scope *scope, const char *comm, bool has_moved)
{
	/* Any other way into a cgroup is by a fork, which is followed. */
	return comm_matches(scope, comm) && (has_moved || (!scope->cgroup && !scope->unit));
}

struct process *scope_take(const struct scope *scope, struct processes *processes, uint32_t pid,
			   const char *comm, uint64_t image_ns)
{
	const struct process *known = processes_find(processes, pid);
	CLEANUP(process_freep) struct process *process = NULL;

	if (pid == (uint32_t)getpid() ||
	    (known && (known->life == LIFE_REPORTED || process_is_alive(known))) ||
	    !matches(scope, pid, comm))
		return NULL;
	/* Such as a kernel thread. */
	if (!procfs_live_thread(pid))
		return NULL;
	process = process_find(pid, &processes->registry);
	snprintf(process->comm, sizeof(process->comm), "%s", comm ?: "");
	process->has_execed = true;
	process->image_ns = image_ns;
	/* The host cannot do without it, and it starts so much. */
	if (pid == 1)
		process->admission = ADMISSION_NEVER;
	process_refresh(process);
	if (process->image == IMAGE_KNOWN && !process->modules.count)
		return NULL;
	processes_add(processes, process);
	return TAKE(process);
}

static uint64_t own_pid_namespace(void)
{
	static uint64_t namespace;

	return namespace = namespace ?: procfs_pid_namespace(getpid());
}

static bool has_name_of_its_file(const struct process *process)
{
	const struct module *program = process_program(process);

	return program && !strncmp(program->known_as, process->comm, MAX_COMM_LENGTH);
}

/* One file may run under several names at once, as busybox does. */
static const char *program_name(const struct process *process)
{
	const struct module *program = process_program(process);

	if (!program)
		return process->comm;
	return process->exec_name && !has_name_of_its_file(process) ? process->exec_name
								    : program->known_as;
}

/* One that has ended keeps what it had, or what its parent had. */
static void read_identity(struct process *process, bool has_new_comm)
{
	CLEANUP(freep) char *cgroup = procfs_cgroup(process->pid);
	CLEANUP(freep) char *comm = has_new_comm ? NULL : procfs_comm(process->pid);

	if (comm && *comm)
		snprintf(process->comm, sizeof(process->comm), "%s", comm);
	if (!process->exec_name && !has_name_of_its_file(process))
		process->exec_name = procfs_exec_name(process->pid, process->comm);
	if (*cgroup)
		SWAP(cgroup, process->cgroup);
	process->pid_namespace = procfs_pid_namespace(process->pid) ?: process->pid_namespace;
}

void scope_describe_process(struct process *process, bool has_new_comm, struct catalog *catalog)
{
	CLEANUP(freep) char *unit = NULL;
	CLEANUP(freep) char *container = NULL;

	/* One whose fork was not seen has no parent to take a name from. */
	if (process_is_alive(process) || !*process->comm)
		read_identity(process, has_new_comm);
	unit = cgroup_unit(process->cgroup ?: "");
	container = cgroup_container(process->cgroup ?: "");
	if (!*container && process->pid_namespace &&
	    process->pid_namespace != own_pid_namespace()) {
		free(container);
		container = xasprintf("pid:[%" PRIu64 "]", process->pid_namespace);
	}
	catalog_describe_process(catalog, process->pid,
				 &(struct process_description){ program_name(process),
								process->comm, unit, container });
}
