#include "trace/wire.h"

#include "trace/harness.h"

#define WIRE(text)                                                                                 \
	((struct wire){ .next = (const uint8_t *)(text),                                           \
			.end = (const uint8_t *)(text) + sizeof(text) - 1 })

static void numbers_of_every_size_come_back(void **state)
{
	byte_array out = { 0 };
	struct wire in;

	for (int bit = 0; bit < 64; bit++) {
		wire_put(&out, 1ULL << bit);
		wire_put(&out, UINT64_MAX >> bit);
	}
	in = (struct wire){ .next = out.items, .end = out.items + out.count };
	for (int bit = 0; bit < 64; bit++) {
		assert_int_equal(wire_get(&in), 1ULL << bit);
		assert_int_equal(wire_get(&in), UINT64_MAX >> bit);
	}
	assert_false(in.failed || wire_has_more(&in));
	ARRAY_FREE(out);
}

static void malformed_numbers_fail(void **state)
{
	struct wire cases[] = {
		WIRE(""),
		WIRE("\x80"),
		WIRE("\x80\x80"),
		WIRE("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"),
		WIRE("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (wire_get(&cases[i]) || !cases[i].failed)
			fail_msg("case %zu was accepted", i);
	}
}

static void texts_must_fit_and_end_in_their_only_nul(void **state)
{
	struct wire good = WIRE("\0\1\0\4xyz\0");
	struct wire cases[] = { WIRE("\3xy"), WIRE("\3xyz"), WIRE("\3x\0\0"), WIRE("\5wxyz\0") };

	assert_null(wire_get_text(&good, 3));
	assert_string_equal(wire_get_text(&good, 3), "");
	assert_string_equal(wire_get_text(&good, 3), "xyz");
	assert_false(good.failed);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (wire_get_text(&cases[i], 3) || !cases[i].failed)
			fail_msg("case %zu was accepted", i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_of_every_size_come_back),
		cmocka_unit_test(malformed_numbers_fail),
		cmocka_unit_test(texts_must_fit_and_end_in_their_only_nul),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
