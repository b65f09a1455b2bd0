#include "base/idmap.h"

#include "trace/harness.h"

static void an_empty_map_has_nothing(void **state)
{
	struct idmap map = { 0 };

	assert_int_equal(idmap_get(&map, 0), NO_ID);
	idmap_remove(&map, 0);
	assert_int_equal(map.count, 0);
	idmap_set(&map, 0, 7);
	idmap_clear(&map);
	assert_int_equal(idmap_get(&map, 0), NO_ID);
}

static void every_key_is_allowed(void **state)
{
	struct idmap map = { 0 };

	/* Empty slots are filled with ones. */
	idmap_set(&map, 0, 1);
	assert_int_equal(idmap_get(&map, UINT64_MAX), NO_ID);
	idmap_set(&map, UINT64_MAX, 2);
	idmap_set(&map, idmap_pair(1, 2), 3);
	assert_int_equal(idmap_get(&map, 0), 1);
	assert_int_equal(idmap_get(&map, UINT64_MAX), 2);
	assert_int_equal(idmap_get(&map, idmap_pair(2, 1)), NO_ID);
	idmap_clear(&map);
}

static void compare_with_an_array(uint64_t seed)
{
	uint32_t ids[100], key_count = 1 + random_below(&seed, ARRAY_SIZE(ids));
	uint64_t keys[ARRAY_SIZE(ids)];
	struct idmap map = { 0 };

	for (uint32_t i = 0; i < key_count; i++) {
		keys[i] = random_next(&seed);
		ids[i] = NO_ID;
	}
	for (uint32_t step = 0; step < 500; step++) {
		uint32_t chosen = random_below(&seed, key_count);
		size_t present = 0;

		ids[chosen] = random_below(&seed, 3) ? step : NO_ID;
		if (ids[chosen] == NO_ID)
			idmap_remove(&map, keys[chosen]);
		else
			idmap_set(&map, keys[chosen], step);
		for (uint32_t i = 0; i < key_count; i++) {
			assert_int_equal(idmap_get(&map, keys[i]), ids[i]);
			present += ids[i] != NO_ID;
		}
		assert_int_equal(map.count, present);
	}
	idmap_clear(&map);
}

static void random_changes_agree_with_an_array(void **state)
{
	for (uint64_t seed = 0; seed < 100; seed++)
		compare_with_an_array(seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_map_has_nothing),
		cmocka_unit_test(every_key_is_allowed),
		cmocka_unit_test(random_changes_agree_with_an_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
