#include <string.h>

#include "plan_text.h"

#define RODATA(body) ".pushsection .rodata; .balign 4;" body "; .popsection;"
#define SWITCH_ON_RDI "lea 9f(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax;"

/* clang-format off */
FIXTURE(leaf, "lea 1(%rdi),%eax; ret");
FIXTURE(jumped_to, "lea 1(%rdi),%eax; ret");
FIXTURE(slides_to_push, "endbr64; mov %edi,%eax;" PUSH(rbx) POP(rbx) "ret");
FIXTURE(slides_to_call, GROW(8) "call leaf;" SHRINK(8) "ret");
FIXTURE(lying_cfi, "sub $8,%rsp; call leaf; add $8,%rsp; ret");
FIXTURE(loop_after_start, "xor %eax,%eax; 1: dec %edi; jnz 1b; ret");
FIXTURE(loop_to_start, "dec %edi; jnz loop_to_start; ret");
FIXTURE(at_lock, "lock incl (%rdi); ret");
FIXTURE(at_long_nop, ".byte 0x0f,0x1f,0x44,0,0; mov %edi,%eax; ret");
FIXTURE(at_long_nop_jump, ".byte 0x0f,0x1f,0x44,0,0; {disp32} jmp jumped_to");
FIXTURE(at_syscall, "syscall; ret");
FIXTURE(uncalled_syscall, "syscall; ret");
FIXTURE(huge_frame, GROW(40000) "call leaf;" SHRINK(40000) "ret");
FIXTURE(before_syscall, "mov $39,%eax; syscall;" PUSH(rbx) POP(rbx) "ret");
FIXTURE(at_notrack, "notrack jmp *%rsi");
FIXTURE(like_start, ".cfi_undefined rip; xor %ebp,%ebp; pop %rsi; push %rax; hlt");
FIXTURE(trampoline, ".cfi_signal_frame; mov $15,%eax; syscall");
__asm__(".pushsection .text; .type table,@function; table: .byte 0x90,0xc3; .size table,2; .popsection");

FIXTURE(conditional_tail, "test %edi,%edi; {disp32} jne jumped_to; ret");
FIXTURE(to_import, "jmp getpid@PLT");
FIXTURE(to_open_ended, "{disp32} jmp to_import");
FIXTURE(to_untraceable, "{disp32} jmp at_syscall");
FIXTURE(to_pointer, "mov (%rdi),%rax; jmp *8(%rax)");
FIXTURE(to_pointer_unseen, "mov (%rdi),%rax; notrack jmp *%rax");
FIXTURE(falls_through, "inc %edi");
FIXTURE(shared_tail, "inc %edi; .Lshared: mov %edi,%eax; ret");
FIXTURE(intruder, "{disp32} jmp .Lshared");
FIXTURE(retpoline, "call 1f; ud2; 1: mov %rax,(%rsp); ret");
FIXTURE(pushes_and_returns, PUSH(rdi) "ret");

FIXTURE(data_between, "lea 1f(%rip),%rax; jmp 2f; 1: .long 0xc3c3c3c3; 2: ret");
FIXTURE(table_inside, SWITCH_ON_RDI "9: .long 0xc3c3c3c3; ret");
FIXTURE(table_outside, SWITCH_ON_RDI "1: ret; 2: inc %eax; ret;" RODATA("9: .long 1b-9b, 2b-9b"));
FIXTURE(table_to_start, "0:" SWITCH_ON_RDI "1: ret;" RODATA("9: .long 1b-9b, 0b-9b"));
FIXTURE(table_of_pointers, "jmp *(%rsi,%rdi,8); ret");
FIXTURE(data_after_abort, "call abort@PLT; .byte 0xc3");
FIXTURE(data_after_local, "call dies; .byte 0xc3");
FIXTURE(dies, "call abort@PLT");
FIXTURE(data_after_pointer, "lea 1f(%rip),%rdi; call *%rsi; nop; 1: .byte 0xc3");
FIXTURE(reads_itself, "mov 1f(%rip),%al; 1: ret");
FIXTURE(overlapping, "je 1f; lock; 1: incl (%rdi); ret");
FIXTURE(with_cold, PUSH(rbx) "test %edi,%edi; {disp32} jne with_cold.cold;" POP(rbx) "ret");
FIXTURE(with_cold.cold, ".cfi_def_cfa_offset 16;" POP(rbx) "ret");

FIXTURE(calls_import, PUSH(rbx) "call getpid@PLT; inc %eax; jz 1f; 1:" POP(rbx) "ret");
FIXTURE(calls_setjmp, PUSH(rbx) "call _setjmp@PLT;" POP(rbx) "ret");
FIXTURE(jumps_to_self, "0:" PUSH(rbx) "dec %edi;" POP(rbx) "jmp 0b");
FIXTURE(calls_pointer, PUSH(rbx) "call *%rdi;" POP(rbx) "ret");
FIXTURE(resumes_at_loop, PUSH(rbx) "call *%rdi; inc %eax; 1: dec %eax; jnz 1b;" POP(rbx) "ret");
FIXTURE(resumes_at_alloca,
	PUSH(rbp) "mov %rsp,%rbp; .cfi_def_cfa_register rbp; call *%rdi; sub %rax,%rsp;"
	"call leaf; leave; .cfi_def_cfa rsp,8; ret");
FIXTURE(open_callee, "jmp getpid@PLT");
FIXTURE(open_caller, PUSH(rbx) "call open_callee; inc %eax; call leaf;" POP(rbx) "ret");
FIXTURE(catches,
	".cfi_lsda 0x1b,9f;" PUSH(rbx) "call leaf; 1:" POP(rbx) "ret;"
	".cfi_def_cfa_offset 16; 2: mov %rax,%rdi; jmp 1b;"
	".pushsection .gcc_except_table,\"a\"; 9: .byte 0xff,0xff,1,4, 1,5,2b-catches,0; .popsection");

FIXTURE(recursive, PUSH(rbx) "call recursive;" POP(rbx) "ret");
FIXTURE(calls_recursive, PUSH(rbx) "call recursive;" POP(rbx) "ret");
FIXTURE(calls_leaf, PUSH(rbx) "mov %rdi,(%rsp); call leaf;" POP(rbx) "ret");
FIXTURE(reads_slot, PUSH(rbx) "mov 8(%rsp),%rax;" POP(rbx) "ret");
FIXTURE(reads_slot_by_rbp,
	PUSH(rbp) "mov %rsp,%rbp; .cfi_def_cfa_register rbp; mov 8(%rbp),%rax;"
	"pop %rbp; .cfi_def_cfa rsp,8; ret");
FIXTURE(calls_reader, PUSH(rbx) "call reads_slot;" POP(rbx) "ret");
/* clang-format on */

static const struct plan_options with_sites = { .returns = RETURNS_SITES };

static void an_entry_slides_only_while_it_runs_once_a_call(void **state)
{
	static const struct expectation cases[] = {
		{ "leaf", "0E 3X" },
		{ "slides_to_push", "6E 8X" },
		{ "slides_to_call", "4E/8 13X" },
		{ "lying_cfi", "0E 13X" },
		{ "loop_after_start", "0E 6X" },
		{ "loop_to_start", "2E 4X repeats" },
		{ "at_lock", "3EX" },
		{ "at_long_nop", "5E 7X" },
		{ "at_long_nop_jump", "5ET>jumped_to" },
		{ "at_syscall", "to_untraceable+0EJ unseen open" },
		{ "uncalled_syscall", "starts with a system call" },
		{ "huge_frame", "0E 19X" },
		{ "before_syscall", "0E 9X" },
		{ "at_notrack", "no instruction at its start can be probed" },
		{ "like_start", "0E never-called" },
		{ "trampoline", "signal trampoline" },
		{ "table", "no unwind table entry" },
	};

	expect_plans(with_sites, cases, ARRAY_SIZE(cases));
}

static void every_way_out_has_a_site_or_a_flag(void **state)
{
	static const struct expectation cases[] = {
		{ "conditional_tail", "2ET?5>jumped_to 8X" },
		{ "to_import", "0ET open" },
		{ "to_open_ended", "0ET>to_import open" },
		{ "to_untraceable", "0ET>at_syscall open" },
		{ "to_pointer", "0E 3T open" },
		{ "to_pointer_unseen", "0E unseen open" },
		{ "falls_through", "0E unseen open" },
		{ "shared_tail", "other code enters it in the middle" },
		{ "intruder", "0ET open" },
		{ "retpoline", "calls into its own middle" },
		{ "pushes_and_returns", "0E unseen open" },
		{ "with_cold", "0E 10X 12X" },
	};

	expect_plans(with_sites, cases, ARRAY_SIZE(cases));
}

static void only_proven_code_is_probed(void **state)
{
	static const struct expectation cases[] = {
		{ "data_between", "7E 13X" },
		{ "table_inside", "0E unseen open" },
		{ "table_outside", "0E 16X 19X" },
		{ "table_to_start", "0E 16X repeats" },
		{ "table_of_pointers", "0E 3X unseen open" },
		{ "data_after_abort", "0E" },
		{ "data_after_local", "0E" },
		{ "data_after_pointer", "0E unseen open" },
		{ "reads_itself", "reads its own code" },
		{ "overlapping", "its code does not decode" },
	};

	expect_plans(with_sites, cases, ARRAY_SIZE(cases));
}

static bool is_getpid(const void *context, const char *symbol)
{
	(void)context;
	return strcmp(symbol, "getpid") == 0;
}

static void a_call_to_another_file_is_watched_if_that_has_probes(void **state)
{
	static const struct expectation cases[] = { { "calls_import", "0E 8R/8 11X" } };

	expect_plans((struct plan_options){ .is_probed_elsewhere = is_getpid }, cases,
		     ARRAY_SIZE(cases));
}

static void a_jump_to_its_own_start_after_an_epilogue_is_a_tail_call(void **state)
{
	static const struct expectation cases[] = { { "jumps_to_self",
						      "0E 4T>jumps_to_self repeats" } };

	expect_plans(with_sites, cases, ARRAY_SIZE(cases));
}

static void resume_sites_follow_calls_that_may_return_unseen(void **state)
{
	static const struct expectation cases[] = {
		{ "calls_import", "0E 11X" },
		{ "calls_setjmp", "0E 7RX" },
		{ "calls_pointer", "0E 4RX" },
		{ "resumes_at_loop", "0E 3R/8 10X" },
		{ "resumes_at_alloca", "0E 6R/-1 15X" },
		{ "open_callee", "0ET open_caller+8R/8 open" },
		{ "open_caller", "0E 14X" },
		{ "catches", "0E 7X 11R/8" },
	};

	expect_plans(with_sites, cases, ARRAY_SIZE(cases));
}

static void auto_takes_a_uretprobe_only_where_safe_and_cheaper(void **state)
{
	static const struct expectation cases[] = {
		{ "leaf", "0EU" },
		{ "calls_leaf", "0EU" },
		{ "slides_to_call", "0EU" },
		{ "at_lock", "3EX" },
		{ "jumped_to", "0E 3X" },
		{ "conditional_tail", "2ET?5>jumped_to 8X" },
		{ "loop_to_start", "2E 4X repeats" },
		{ "before_syscall", "0E 9X" },
		{ "lying_cfi", "0E 13X" },
		{ "calls_pointer", "0E 4RX" },
		{ "calls_import", "0E 11X" },
		{ "recursive", "0E 7X" },
		{ "calls_recursive", "0E 7X" },
		{ "reads_slot", "0E 7X" },
		{ "reads_slot_by_rbp", "0E 9X" },
		{ "calls_reader", "0E 7X" },
	};
	static const struct expectation when_unsafe = { "leaf", "0E 3X" };

	expect_plans((struct plan_options){}, cases, ARRAY_SIZE(cases));
	expect_plans((struct plan_options){ .unsafe_process = true }, &when_unsafe, 1);
}

static void a_forced_uretprobe_still_needs_a_return_address(void **state)
{
	static const struct expectation cases[] = {
		{ "recursive", "0EU" },
		{ "conditional_tail", "2ETU?5>jumped_to" },
		{ "open_callee", "0ETU" },
		{ "loop_to_start", "2E 4X repeats" },
		{ "like_start", "0E never-called" },
	};

	expect_plans((struct plan_options){ .returns = RETURNS_URETPROBE }, cases,
		     ARRAY_SIZE(cases));
}

static void a_shadow_stack_rules_out_calls_and_uretprobes(void **state)
{
	static const struct expectation cases[] = {
		{ "slides_to_call", "0E 13X" },
		{ "open_callee", "0ET open_caller+6R/8 open" },
	};

	expect_plans((struct plan_options){ .returns = RETURNS_URETPROBE, .shadow_stack = true },
		     cases, ARRAY_SIZE(cases));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_entry_slides_only_while_it_runs_once_a_call),
		cmocka_unit_test(every_way_out_has_a_site_or_a_flag),
		cmocka_unit_test(only_proven_code_is_probed),
		cmocka_unit_test(a_call_to_another_file_is_watched_if_that_has_probes),
		cmocka_unit_test(a_jump_to_its_own_start_after_an_epilogue_is_a_tail_call),
		cmocka_unit_test(resume_sites_follow_calls_that_may_return_unseen),
		cmocka_unit_test(auto_takes_a_uretprobe_only_where_safe_and_cheaper),
		cmocka_unit_test(a_forced_uretprobe_still_needs_a_return_address),
		cmocka_unit_test(a_shadow_stack_rules_out_calls_and_uretprobes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
