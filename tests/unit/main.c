// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs every suite, or the one that CK_RUN_SUITE names. */
#include "unit.h"

int main(void)
{
	SRunner *runner = srunner_create(NULL);
	int failed;

	registry_for_each(row, unit_suites) {
		Suite *suite = suite_create((*row)->name);
		TCase *tests = tcase_create((*row)->name);

		tcase_set_timeout(tests, 120);
		(*row)->add_tests(tests);
		suite_add_tcase(suite, tests);
		srunner_add_suite(runner, suite);
	}
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner) || !srunner_ntests_run(runner);
	srunner_free(runner);
	return failed;
}
