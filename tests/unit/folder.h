/* A cmocka fixture: the test runs in an empty folder of its own. */
#pragma once

int enter_new_folder(void **state);
int remove_folder(void **state);

#define test_in_folder(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)
