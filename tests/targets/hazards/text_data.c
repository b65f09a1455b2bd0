// Hazard: data inside the text section, within a function's bounds or under a function
// symbol. It decodes as "ret" (0xc3) or "nop", and a breakpoint there changes the data.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: main>constant=30 main>choose=30 choose>leaf=20
#include <stdio.h>

__attribute__((noipa)) int leaf(int x)
{
	return x + 1;
}

unsigned constant(long i); // 0..1: a word stored between its instructions
int choose(long i);	   // 0..2: a switch whose jump table follows the indirect jump
extern const volatile unsigned char mislabelled[4]; // a table typed as a function, with no FDE
__asm__(".text\n"
	".globl constant; .type constant,@function; constant: .cfi_startproc\n"
	"   lea 1f(%rip),%rax; jmp 2f\n"
	"1: .long 0xc3c3c3c3, 0xc390c390\n"
	"2: mov (%rax,%rdi,4),%eax; ret\n"
	".cfi_endproc; .size constant,.-constant\n"
	".globl choose; .type choose,@function; choose: .cfi_startproc\n"
	"   lea 1f(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax\n"
	"1: .long 2f-1b, 3f-1b, 4f-1b\n"
	"   .org 1b+0xc3, 0x90\n" // so the first table entry starts with 0xc3
	"2: mov $10,%eax; ret\n"
	"3: mov $19,%edi; jmp leaf\n"
	"4: push %rbx; .cfi_adjust_cfa_offset 8\n"
	"   mov $29,%edi; call leaf\n"
	"   pop %rbx; .cfi_adjust_cfa_offset -8\n"
	"   ret\n"
	".cfi_endproc; .size choose,.-choose\n"
	".globl mislabelled; .type mislabelled,@function\n"
	"mislabelled: .byte 0x90,0x90,0x90,0xc3\n"
	".size mislabelled,4\n");

int main(void)
{
	for (int i = 0; i < 30; i++) {
		if (constant(i & 1) != (i & 1 ? 0xc390c390 : 0xc3c3c3c3))
			return 1;
		if (choose(i % 3) != 10 * (i % 3 + 1))
			return 2;
		if (mislabelled[i & 3] != (i % 4 == 3 ? 0xc3 : 0x90))
			return 3;
	}
	puts("ok");
}
