#include "capture/support.h"

#include "base/log.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

static bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool has_privileges(void)
{
	return has_capability(CAP_SYS_ADMIN) ||
	       (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
}

static bool has_btf(void)
{
	CLEANUP(fclosep) FILE *types = fopen("/sys/kernel/btf/vmlinux", "re");

	return types && fgetc(types) != EOF;
}

static bool lockdown_allows_bpf(void)
{
	CLEANUP(fclosep) FILE *file = fopen("/sys/kernel/security/lockdown", "re");
	char modes[128];

	return !file || !fgets(modes, sizeof(modes), file) || !strstr(modes, "[confidentiality]");
}

const struct requirement support_requirements[] = {
	{ "privileges", has_privileges,
	  "capturing needs root, or CAP_BPF and CAP_PERFMON; run it with sudo" },
	{ "kernel BTF", has_btf,
	  "the kernel has no BTF at /sys/kernel/btf/vmlinux; "
	  "mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y" },
	{ "lockdown", lockdown_allows_bpf,
	  "kernel lockdown is in confidentiality mode, which forbids tracing; "
	  "boot with lockdown=integrity" },
	{ 0 },
};

int support_require(void)
{
	for (const struct requirement *need = support_requirements; need->name; need++) {
		if (!need->is_met())
			return log_error(-EPERM, "%s", need->problem);
	}
	return 0;
}

int support_explain(int err, const char *what)
{
	if (err == -EMFILE)
		return log_error(err, "%s: too many open files; raise the limit with `ulimit -n`",
				 what);
	if (support_require())
		return err;
	if (err == -EPERM || err == -EACCES)
		return log_error(err,
				 "%s: %s; run it as root on the host, or in a privileged "
				 "container (FPROFBPF_DEBUG=1 shows details)",
				 what, strerror(-err));
	return log_error(err,
			 "%s: %s; fprofbpf needs Linux 6.10 or later with CONFIG_UPROBE_EVENTS "
			 "and CONFIG_BPF_EVENTS (FPROFBPF_DEBUG=1 shows details)",
			 what, strerror(-err));
}
