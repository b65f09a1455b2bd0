// Hazard: a loop jumps back to the function's first instruction, so an entry probe fires
// once per iteration. bits() both loops that way and really calls itself.
// build: gcc -O2 -g -o "$OUT" "$SRC"
// edges: main>drain=10 main>gcd=10 main>bits=10 bits>bits=40
#include <stdio.h>
#define FN __attribute__((noipa))

FN void drain(volatile int *n)
{
	do
		--*n;
	while (*n > 0);
} // the compiler's own back edge

unsigned gcd(unsigned a, unsigned b); // by subtraction; conditional and plain back edges
unsigned bits(unsigned x);	      // population count: loops on 0 bits, recurses on 1 bits
__asm__(".text\n"
	".globl gcd; .type gcd,@function; gcd: .cfi_startproc\n"
	"   xchg %edi,%esi; cmp %esi,%edi; jb gcd\n"
	"   je 1f; sub %esi,%edi; jmp gcd\n"
	"1: mov %edi,%eax; ret\n"
	".cfi_endproc; .size gcd,.-gcd\n"
	".globl bits; .type bits,@function; bits: .cfi_startproc\n"
	"   shr %edi; jc 1f; jnz bits\n"
	"   xor %eax,%eax; ret\n"
	"1: push %rbx; .cfi_adjust_cfa_offset 8\n"
	"   call bits; inc %eax\n"
	"   pop %rbx; .cfi_adjust_cfa_offset -8\n"
	"   ret\n"
	".cfi_endproc; .size bits,.-bits\n");

int main(void)
{
	for (int i = 0; i < 10; i++) {
		volatile int n = 25;
		drain(&n);
		if (n != 0 || gcd(84, 18) != 6 || bits(0x1248) != 4)
			return 1;
	}
	puts("ok");
}
