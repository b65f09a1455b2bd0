# Symbols that are easy to misname. Link with library.map.
.macro function name, value
	.type \name, @function
\name:	.cfi_startproc
	mov $\value, %eax
	ret
	.cfi_endproc
	.size \name, . - \name
.endm

	.text
	.globl first_old, first_new, renewed, chosen_new, chosen_old
	.globl long_alias, brief, bare, outer, inner

	function first_old, 1
	function first_new, 2
	.symver first_old, versioned@V1
	.symver first_new, versioned@@V2

	function renewed, 3
	.symver renewed, abandoned@V1

	function chosen_old, 4
	.symver chosen_old, chosen@V1
	function implementation, 4
	.type chosen_new, @gnu_indirect_function
chosen_new:
	.cfi_startproc
	lea implementation(%rip), %rax
	ret
	.cfi_endproc
	.size chosen_new, . - chosen_new
	.symver chosen_new, chosen@@V2

	.type long_alias, @function
long_alias:
	function brief, 5

	# Neither a size nor an unwind entry.
	.type bare, @function
bare:	nop
	nop
	ret

	.type outer, @function
	.type inner, @function
outer:	.cfi_startproc
	nop
inner:	nop
	ret
	.cfi_endproc
	.size outer, . - outer
	int3

	.section .note.GNU-stack, "", @progbits
