// Hazard: functions start with endbr64 or patchable nops, and have nops in front of their
// symbol. The kernel emulates nops, and newer ones turn a probed long nop into a call.
// build: gcc -O2 -g -fcf-protection=full -fpatchable-function-entry=7,2 -o "$OUT" "$SRC"
// edges: main>with_endbr=200 with_endbr>with_nops=200 with_nops>with_nop5=200 with_nops>with_nop10=200
#include <stdio.h>
#define FN __attribute__((noipa))
#define ASM_FN(name, body)                                                                         \
	__asm__(".text; .p2align 4; .globl " #name "; .type " #name ",@function; " #name ":\n"     \
		".cfi_startproc; " body "\n.cfi_endproc; .size " #name ",.-" #name)

long with_nop5(long x), with_nop10(long x);
ASM_FN(with_nop5, ".byte 0x0f,0x1f,0x44,0,0; lea 1(%rdi),%rax; ret");
ASM_FN(with_nop10, ".byte 0x66,0x66,0x0f,0x1f,0x84,0,0,0,0,0; lea 2(%rdi),%rax; ret");

FN __attribute__((nocf_check)) long with_nops(long x)
{
	return with_nop5(x) + with_nop10(x);
}
FN long with_endbr(long x)
{
	return with_nops(x) + 1;
}

int main(void)
{
	for (long i = 0; i < 200; i++)
		if (with_endbr(i) != 2 * i + 4)
			return 1;
	puts("ok");
}
