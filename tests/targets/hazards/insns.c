// Hazard: functions whose first instruction the kernel refuses to probe, runs wrongly, or
// reports more than once; and functions whose entry is also their exit. Needs AVX.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: main>at_lock=10 main>at_rep=10 main>at_vex=10 main>at_notrack=10 at_notrack>plain=10 main>at_cs=10 main>at_ret=10 main>at_repret=10 main>get_pid=10 get_pid>at_syscall=10
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#define ASM_FN(name, body)                                                                         \
	__asm__(".text; .globl " #name "; .type " #name ",@function; " #name                       \
		": .cfi_startproc\n" body "\n.cfi_endproc; .size " #name ",.-" #name)

void at_lock(int *counter);
void at_rep(char *dst, const char *src, long unused, long count);
double at_vex(double a, double b);
int at_notrack(int x, int (*next)(int));
int at_cs(int x);
void at_ret(void), at_repret(void);
long get_pid(void);

ASM_FN(at_lock, "lock incl (%rdi); ret");
ASM_FN(at_rep, "rep movsb; ret");
ASM_FN(at_vex, "vpor %xmm1,%xmm0,%xmm0; ret"); // opcode byte 0xeb, the same as a short jmp
ASM_FN(at_notrack, "notrack jmp *%rsi");
ASM_FN(at_cs, ".byte 0x2e; nopw 0(%rax,%rax,1); lea 2(%rdi),%eax; ret");
ASM_FN(at_ret, "ret");
ASM_FN(at_repret, "rep ret");
ASM_FN(at_syscall, "syscall; ret");
ASM_FN(get_pid, "mov $39,%eax; call at_syscall; ret");

__attribute__((noipa)) int plain(int x)
{
	return x + 1;
}

int main(void)
{
	static char src[200] = "copied by rep movsb", dst[200];
	int counter = 0;
	for (int i = 0; i < 10; i++) {
		at_lock(&counter);
		src[199] = i;
		at_rep(dst, src, 0, sizeof src);
		at_ret();
		at_repret();
		if (counter != i + 1 || memcmp(dst, src, sizeof src) != 0)
			return 1;
		if (at_vex(1.5, -0.0) != -1.5)
			return 2;
		if (at_notrack(i, plain) != i + 1 || at_cs(i) != i + 2)
			return 3;
		if (get_pid() != getpid())
			return 4;
	}
	puts("ok");
}
