/* For each number on its input, calls callee() that often, and prints the nanoseconds a call took.
 */
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

void callee(void);

__asm__(".text; .globl callee; .type callee, @function; callee: .cfi_startproc\n"
	"push %rbx; .cfi_adjust_cfa_offset 8\n"
	"pop %rbx; .cfi_adjust_cfa_offset -8\n"
	"ret; .cfi_endproc; .size callee, . - callee");

int main(void)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		long calls = strtol(line, NULL, 10);
		uint64_t start_ns = now_ns();

		for (long i = 0; i < calls; i++)
			callee();
		printf("%f\n", (double)(now_ns() - start_ns) / (double)calls);
		fflush(stdout);
	}
	return 0;
}
