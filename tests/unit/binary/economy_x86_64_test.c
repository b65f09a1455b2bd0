/* Plans for a capture that traces every function. The fixtures never run. */
#include "plan_text.h"

#define FRAMED(body) PUSH(rbx) body POP(rbx) "ret"
#define SLOW "rep stosb;" /* keeps a function from ending at its entry */
#define POINTER_TO(name) __asm__(".pushsection .data; .balign 8; .quad " #name "; .popsection")
#define PUBLIC(name, body)                                                                         \
	FIXTURE(name, body);                                                                       \
	POINTER_TO(name)

/* clang-format off */
FIXTURE(tiny, "mov %edi,%eax;" SLOW "ret");
FIXTURE(framed, FRAMED(SLOW));
PUBLIC(caller, FRAMED("call tiny; mov %eax,%edi; call framed; test %eax,%eax; jz 1f; call framed; 1:"));
FIXTURE(rare, FRAMED(SLOW));
PUBLIC(loops, FRAMED("1: test %edi,%edi; jz 2f; call rare; 2: dec %ebx; jnz 1b;"));
FIXTURE(seldom, FRAMED(SLOW));
PUBLIC(joins_loop, FRAMED("1: test %edi,%edi; jz 2f; call seldom; inc %eax; 2: dec %ebx; jnz 1b;"));
FIXTURE(spins, "1: dec %edi; jnz 1b; ret");
PUBLIC(calls_spins, FRAMED("call spins; nop;"));
FIXTURE(jumped_to, FRAMED(SLOW));
PUBLIC(jumper, "jmp jumped_to");
PUBLIC(calls_jumped_to, FRAMED("call jumped_to;"));
PUBLIC(calls_import, FRAMED("call getppid@PLT;"));

PUBLIC(straight, "mov %edi,%eax; ret");
PUBLIC(guard, "test %rdi,%rdi; jz 1f; mov %rsi,%rax; jmp *%rax; 1: ret");
PUBLIC(stores_last, SLOW "test %esi,%esi; jz 1f; movb $1,(%rdi); 1: ret");
FIXTURE(dispatches, "mov (%rdi),%rax; jmp *%rax");
PUBLIC(calls_dispatches, FRAMED("call dispatches;"));
FIXTURE(in_case, FRAMED(SLOW));
PUBLIC(switches, FRAMED("0: lea 8f(%rip),%rdx; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; jmp *%rax;"
			"1: call in_case; 2: inc %ebx; jmp 0b; 3:"
			".pushsection .rodata; 8: .long 1b-8b, 2b-8b, 3b-8b, 0; .popsection;"));
PUBLIC(two_ways, FRAMED(SLOW "test %edi,%edi; jz 1f; inc %eax; jmp 1f; 1:"));
PUBLIC(loop_exit, FRAMED("1: dec %edi; jnz 1b; test %eax,%eax; jnz 1b; mov 16(%rsp),%eax;"));
PUBLIC(slow_exit, FRAMED("test %edi,%edi; jz 1f; rep stosb; 1: mov 16(%rsp),%eax;"));
FIXTURE(getter, "mov (%rdi),%eax; ret");
PUBLIC(called_both_ways, "mov (%rdi),%eax; ret");
FIXTURE(wrapped, "mov (%rdi),%eax; ret");
PUBLIC(wrapper, "mov %rsi,%rdi; jmp wrapped");
PUBLIC(calls_getter, FRAMED("call getter; call called_both_ways;"));
PUBLIC(branchy, FRAMED("test %edi,%edi; jz 2f; 1: mov (%rsi),%eax; jmp 3f; 2: inc %eax; jmp 1b; 3:"));
PUBLIC(asks_hypervisor, FRAMED("cpuid;"));
PUBLIC(joins_calls, FRAMED("1: test %edi,%edi; jz 2f; call *%rsi; jmp 3f;"
			   "2: call *%rdx; inc %eax; 3: dec %ebx; jnz 1b;"));
PUBLIC(again, "test %edi,%edi; jz 1f;" PUSH(rbx) POP(rbx) "jmp again; 1: ret");
/* clang-format on */

static const struct plan_options all_traced = { .all_traced = true };

static void callers_show_the_entry_and_the_return(void **state)
{
	static const struct expectation cases[] = {
		{ "tiny", "caller+1EC5/-8 open" },
		{ "framed", "0E open" },
		{ "caller", "0EU 15R/8" },
		{ "spins", "calls_spins+1EC5/-8 open" },
		{ "dispatches", "calls_dispatches+1EC5/-8 open" },
		{ "getppid", "calls_import+1EC5/-8 open" },
	};

	expect_plans(all_traced, cases, ARRAY_SIZE(cases));
}

static void no_probe_goes_where_a_loop_would_hit_it_without_the_call(void **state)
{
	static const struct expectation cases[] = {
		{ "rare", "0EU" },	 { "loops", "0EU" },   { "seldom", "0EU" },
		{ "joins_loop", "0EU" }, { "in_case", "0EU" }, { "loop_exit", "0E 14X" },
	};

	expect_plans(all_traced, cases, ARRAY_SIZE(cases));
}

static void a_function_that_others_may_call_shows_its_own_return(void **state)
{
	static const struct expectation cases[] = {
		{ "jumped_to", "0E 4X" },
		{ "stores_last", "4EX?4:X" },
		{ "two_ways", "0E 5X/8?4 9X/8" },
		{ "slow_exit", "0E 12X" },
		{ "joins_calls", "0E 7R/8 15R/8 18X" },
	};

	expect_plans(all_traced, cases, ARRAY_SIZE(cases));
}

static void a_short_function_with_no_loop_ends_at_its_entry(void **state)
{
	static const struct expectation cases[] = {
		{ "straight", "0EX" },
		{ "getter", "calls_getter+1EXC5/-8" },
		{ "branchy", "0EX" },
		{ "asks_hypervisor", "0EU" },
	};

	expect_plans(all_traced, cases, ARRAY_SIZE(cases));
}

static void a_jump_needs_no_probe_unless_it_leads_back_to_the_start(void **state)
{
	static const struct expectation cases[] = {
		{ "guard", "3EX?4 open" },
		{ "jumper", "0E" },
		{ "again", "2E 6T>again 8X repeats" },
	};

	expect_plans(all_traced, cases, ARRAY_SIZE(cases));
}

static size_t cheap_entries_of(struct binary *binary, struct plan *plan, const char *name)
{
	return plan_function(plan, callee_named(binary, name))->cheap_entry_count;
}

static void windows_probe_the_calls_of_a_stepped_entry_if_no_other_way_leads_to_it(void **state)
{
	CLEANUP(binary_freep) struct binary *binary = open_self();
	CLEANUP(plan_freep) struct plan *plan = plan_new(binary, &(struct plan_options){ 0 });

	assert_int_equal(cheap_entries_of(binary, plan, "getter"), 0);
	plan_find_cheap_entries(plan);
	assert_int_equal(cheap_entries_of(binary, plan, "getter"), 1);
	assert_int_equal(cheap_entries_of(binary, plan, "getppid"), 1);
	assert_int_equal(cheap_entries_of(binary, plan, "framed"), 0);
	assert_int_equal(cheap_entries_of(binary, plan, "wrapped"), 0);
	assert_int_equal(cheap_entries_of(binary, plan, "called_both_ways"), 0);
}

static void a_shadow_stack_keeps_the_probes_inside(void **state)
{
	static const struct expectation cases[] = { { "tiny", "0E 4X" } };

	expect_plans((struct plan_options){ .all_traced = true, .shadow_stack = true }, cases,
		     ARRAY_SIZE(cases));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(callers_show_the_entry_and_the_return),
		cmocka_unit_test(no_probe_goes_where_a_loop_would_hit_it_without_the_call),
		cmocka_unit_test(a_function_that_others_may_call_shows_its_own_return),
		cmocka_unit_test(a_short_function_with_no_loop_ends_at_its_entry),
		cmocka_unit_test(a_jump_needs_no_probe_unless_it_leads_back_to_the_start),
		cmocka_unit_test(
			windows_probe_the_calls_of_a_stepped_entry_if_no_other_way_leads_to_it),
		cmocka_unit_test(a_shadow_stack_keeps_the_probes_inside),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
