/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every unit test file needs. UNIT_SUITE(name, test, ...) ends the file. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <check.h>

#include "base/error.h"
#include "base/registry.h"

struct unit_suite {
	const char *name;
	void (*add_tests)(TCase *tests);
};

REGISTRY_DECLARE(unit_suites, struct unit_suite);

#define UNIT_SUITE(suite, ...)                                                  \
	static void add_##suite(TCase *tests)                                   \
	{                                                                       \
		const TTest *all[] = { __VA_ARGS__ };                           \
		for (size_t i = 0; i < sizeof(all) / sizeof(void *); i++)       \
			tcase_add_test(tests, all[i]);                          \
	}                                                                       \
	static const struct unit_suite suite##_suite = { #suite, add_##suite }; \
	REGISTRY_ADD(unit_suites, suite##_suite)

#define assert_ok(call)                                                     \
	do {                                                                \
		struct error *unexpected = (call);                          \
		if (unexpected)                                             \
			ck_abort_msg("%s: %s", #call, unexpected->message); \
	} while (0)

/* The call fails, and its message holds @words. */
#define assert_fails(call, words)                                                  \
	do {                                                                       \
		struct error *expected = (call);                                   \
		ck_assert_msg(expected, "%s did not fail", #call);                 \
		ck_assert_msg(strstr(expected->message, words), "'%s' lacks '%s'", \
			      expected->message, words);                           \
		error_free(expected);                                              \
	} while (0)

#endif
