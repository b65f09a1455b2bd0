// Hazard: the program allows itself only write and exit_group. Any system call a probe makes
// on its behalf (a kernel trampoline's, or injected code's) kills it.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: main>lock_down=1 main>work=100 work>leaf=100
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#define FN __attribute__((noipa))

FN int lock_down(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof code / sizeof *code, code };
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

FN int leaf(int x)
{
	return x + 1;
}
FN int work(int x)
{
	return leaf(x) + 1;
}

int main(void)
{
	int x = 0;
	if (lock_down())
		return 2;
	for (int i = 0; i < 100; i++)
		x = work(x);
	_exit(x != 200 || write(1, "ok\n", 3) != 3);
}
