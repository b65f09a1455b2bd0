/* The fixtures call parts of libc that nothing else in this program does. They never run. */
#include "binary/imports.h"
#include "plan_text.h"
#include "records.h"

#define GOT(name) #name "@GOTPCREL(%rip);"
#define FRAMED(body) PUSH(rbx) body POP(rbx) "ret"
#define BARE(name, body)                                                                           \
	__asm__(".pushsection .text; .type " #name ",@function;" #name ":" body "; .size " #name   \
		",.-" #name "; .popsection")
#define POINTER_TO(name) __asm__(".pushsection .data; .balign 8; .quad " #name "; .popsection")

#define TAKEN " (its address is taken, and calls through a pointer are not counted)"
#define HIDDEN " (some of its callers cannot be probed)"

/* clang-format off */
FIXTURE(by_stub, FRAMED("call getuid@PLT;"));
FIXTURE(by_got, FRAMED("call *" GOT(getgid) "call *" GOT(getgid)));
FIXTURE(by_jump, PUSH(rbx) "call *" GOT(getsid) POP(rbx) "jmp *" GOT(getsid));
FIXTURE(loads, FRAMED("mov getpgid@GOTPCREL(%rip),%rax; call getpgid@PLT;"));
FIXTURE(tests, FRAMED("cmpq $0," GOT(getpgrp) "call getpgrp@PLT;"));
FIXTURE(in_table, FRAMED("call getegid@PLT;"));
POINTER_TO(getegid);
POINTER_TO(geteuid);
FIXTURE(seen_caller, FRAMED("call *" GOT(getlogin)));
BARE(unseen_caller, "jmp *" GOT(getlogin) ".fill 130,1,0xcc");
FIXTURE(many_calls, FRAMED(".rept 5000; call *" GOT(sync) "nop; .endr;"));
FIXTURE(reads_data, "mov optind@GOTPCREL(%rip),%rax; ret");

FIXTURE(two_jumps, "test %edi,%edi; {disp32} jz other_jump; jmp nice@PLT");
FIXTURE(other_jump, "jmp *" GOT(alarm));
FIXTURE(calls_jumps, FRAMED("call two_jumps;"));

FIXTURE(refused, "notrack jmp *%rsi");
FIXTURE(calls_refused, FRAMED("call refused;"));
FIXTURE(branches_to_refused, "test %edi,%edi; jne refused; ret");
BARE(bare, "ret");
FIXTURE(calls_bare, FRAMED("call bare;"));
FIXTURE(in_data, "syscall; ret");
POINTER_TO(in_data);
FIXTURE(calls_in_data, FRAMED("call in_data;"));
FIXTURE(in_code, "syscall; ret");
FIXTURE(calls_in_code, FRAMED("call in_code; lea in_code(%rip),%rax;"));
FIXTURE(near_bare, "syscall; ret");
BARE(bare_jumper, "jmp near_bare");
FIXTURE(calls_near_bare, FRAMED("call near_bare;"));
FIXTURE(falls, "inc %eax");
FIXTURE(fallen_into, "syscall; ret");
FIXTURE(calls_fallen_into, FRAMED("call fallen_into;"));
BARE(bare_falls, "inc %eax; nop");
BARE(after_fall, "ret; nop");
BARE(after_return, "ret");
FIXTURE(calls_both, FRAMED("call after_fall; call after_return;"));
/* clang-format on */

static void imports_are_the_functions_of_other_files(void **state)
{
	CLEANUP(binary_freep) struct binary *binary = open_self();
	uint32_t import = binary_import_named(binary, "getuid");

	assert_in_range(import, 0, binary_import_count(binary) - 1);
	assert_string_equal(binary_import_name(binary, import), "getuid");
	assert_string_equal(binary_import_library(binary, import), "libc.so.6");
	assert_string_equal(binary_import_library(binary, binary_import_named(binary, "elf_begin")),
			    "libelf.so.1");
	assert_int_equal(binary_import_named(binary, "optind"), NO_ID);
	assert_int_equal(binary_import_named(binary, "main"), NO_ID);
	assert_int_equal(binary_import_named(binary, "__gmon_start__"), NO_ID);
}

static void an_import_is_counted_once_on_each_way_to_it(void **state)
{
	static const struct expectation cases[] = {
		{ "getuid", "plt:E by_stub+7R open" },
		{ "getgid", "by_got+1EC6/-8 by_got+7REC6/-8 by_got+14R open" },
		{ "getsid", "by_jump+1EC6/-8 by_jump+8REJ open" },
		{ "getpgrp", "plt:E tests+15R open" },
		{ "getpgid", "plt:E loads+14R open" TAKEN },
		{ "getegid", "plt:E in_table+7R open" TAKEN },
		{ "getlogin", "seen_caller+1EC6/-8 seen_caller+8R open" HIDDEN },
		{ "geteuid", "no call of it can be probed" },
		{ "__cxa_finalize", "plt:E open" },
	};

	expect_plans((struct plan_options){ .returns = RETURNS_URETPROBE }, cases,
		     ARRAY_SIZE(cases));
}

static void a_shadow_stack_leaves_calls_uncounted(void **state)
{
	static const struct expectation cases[] = {
		{ "getuid", "plt:E by_stub+7R open" },
		{ "getgid", "no call of it can be probed" },
		{ "getsid", "by_jump+8REJ open" HIDDEN },
		{ "bare", "no unwind table entry" },
	};

	expect_plans((struct plan_options){ .shadow_stack = true }, cases, ARRAY_SIZE(cases));
}

static void the_site_limit_costs_resume_sites_and_not_the_count(void **state)
{
	CLEANUP(binary_freep) struct binary *binary = open_self();
	CLEANUP(plan_freep) struct plan *plan = plan_new(binary, &(struct plan_options){});
	const struct function_plan *planned = plan_function(plan, callee_named(binary, "sync"));
	size_t entries = 0;

	for (size_t i = 0; i < planned->site_count; i++)
		entries += !!(planned->sites[i].roles & SITE_ENTRY);
	assert_int_equal(entries, 5000);
	assert_int_equal(planned->site_count, MAX_SITES);
	assert_true(planned->resumes_dropped);
}

static void a_jump_to_an_import_is_a_way_to_that_one_only(void **state)
{
	CLEANUP(binary_freep) struct binary *binary = open_self();
	CLEANUP(plan_freep) struct plan *plan = plan_new(binary, &(struct plan_options){});
	uint64_t after = binary_function_address(binary, function_named(binary, "calls_jumps")) + 6;
	struct tail_chain chain = plan_tail_chain(plan, after, NO_ID, "nice");

	assert_int_equal(chain.count, 1);
	assert_int_equal(chain.certainty, CALLER_CERTAIN);
	chain = plan_tail_chain(plan, after, NO_ID, "alarm");
	assert_int_equal(chain.count, 2);
	assert_int_equal(chain.functions[1], function_named(binary, "other_jump"));
	assert_int_equal(chain.certainty, CALLER_CERTAIN);
	assert_int_equal(plan_tail_chain(plan, after, NO_ID, "getuid").certainty, CALLER_DOUBTFUL);
}

static void a_function_that_takes_no_probe_is_counted_in_its_callers(void **state)
{
	static const struct expectation cases[] = {
		{ "refused", "calls_refused+1EC5/-8 calls_refused+7R branches_to_refused+2EJ?5 "
			     "unseen open" },
		{ "bare", "calls_bare+1EC5/-8 calls_bare+7R unseen open" },
		{ "in_data", "calls_in_data+1EC5/-8 calls_in_data+7R unseen open" TAKEN },
		{ "in_code", "calls_in_code+1EC5/-8 calls_in_code+14R unseen open" TAKEN },
		{ "near_bare", "calls_near_bare+1EC5/-8 calls_near_bare+7R unseen open" HIDDEN },
		{ "fallen_into", "calls_fallen_into+1EC5/-8 calls_fallen_into+7R unseen open"
				 " (the code before it may run on into it)" },
		{ "after_fall", "calls_both+1EC5/-8 calls_both+6R/8 unseen open"
				" (the code before it may run on into it)" },
		{ "after_return", "calls_both+6EC5/-8 calls_both+12R unseen open" },
		{ "frame_dummy", "no unwind table entry" },
	};

	expect_plans((struct plan_options){ .returns = RETURNS_URETPROBE }, cases,
		     ARRAY_SIZE(cases));
}

static void names_tell_of_tracing_and_of_new_code(void **state)
{
	CLEANUP(binary_freep) struct binary *sanitized = open_self();
	CLEANUP(binary_freep) struct binary *shell = open_path("/bin/sh");
	CLEANUP(binary_freep) struct binary *plain = open_path("/bin/true");

	assert_true(binary_uses_ptrace(sanitized));
	assert_false(binary_uses_ptrace(shell));
	assert_true(binary_may_add_code(shell));
	assert_false(binary_may_add_code(plain));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(imports_are_the_functions_of_other_files),
		cmocka_unit_test(an_import_is_counted_once_on_each_way_to_it),
		cmocka_unit_test(a_shadow_stack_leaves_calls_uncounted),
		cmocka_unit_test(the_site_limit_costs_resume_sites_and_not_the_count),
		cmocka_unit_test(a_jump_to_an_import_is_a_way_to_that_one_only),
		cmocka_unit_test(a_function_that_takes_no_probe_is_counted_in_its_callers),
		cmocka_unit_test(names_tell_of_tracing_and_of_new_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
