// SPDX-License-Identifier: GPL-2.0-or-later
#include "store/condition.h"

static bool is_of_host(const char *key)
{
	return !strcmp(key, "host") || !strcmp(key, "kernel");
}

static bool is_prefix(const char *value)
{
	return *value && value[strlen(value) - 1] == '*';
}

static void add_column_match(struct buffer *sql, const struct store *store, const char *column,
			     const char *value)
{
	if (!strcmp(value, "*")) {
		buffer_text(sql, "1 = 1");
	} else if (is_prefix(value)) {
		buffer_format(sql, "%s(%s, ", store->driver->position, column);
		store->driver->add_literal(sql, value, strlen(value) - 1);
		buffer_text(sql, ") = 1");
	} else {
		buffer_format(sql, "%s = ", column);
		store->driver->add_literal(sql, value, strlen(value));
	}
}

static void add_match(struct buffer *sql, const struct store *store, const struct label_test *test)
{
	autofree char *line = xformat("\n%s=%s\n", test->key, test->value);

	if (is_of_host(test->key) || !strcmp(test->key, "service")) {
		add_column_match(sql, store, test->key, test->value);
		return;
	}
	buffer_format(sql, "%s(labels, ", store->driver->position);
	store->driver->add_literal(sql, line, strlen(line) - (is_prefix(test->value) ? 2 : 0));
	buffer_text(sql, ") > 0");
}

void condition_add_value(struct buffer *sql, const struct store *store, const char *column,
			 const char *value)
{
	buffer_text(sql, " AND ");
	add_column_match(sql, store, column, value);
}

/* Tests of one key are alternatives. */
static void add_test(struct buffer *sql, const struct store *store,
		     const struct profile_selection *selection, const struct label_test *test)
{
	buffer_text(sql, test->negated ? " AND NOT (" : " AND (");
	add_match(sql, store, test);
	vec_for_each(other, &selection->tests) {
		if (other == test || test->negated || other->negated ||
		    strcmp(other->key, test->key) != 0)
			continue;
		buffer_text(sql, " OR ");
		add_match(sql, store, other);
	}
	buffer_char(sql, ')');
}

static bool is_alternative(const struct profile_selection *selection, const struct label_test *test)
{
	for (const struct label_test *other = selection->tests.items; other < test; other++)
		if (!test->negated && !other->negated && !strcmp(other->key, test->key))
			return true;
	return false;
}

void condition_add_tests(struct buffer *sql, const struct store *store,
			 const struct history_choice *choice, bool hosts_only)
{
	for (size_t i = 0; i < ARRAY_SIZE(choice->where); i++) {
		if (!choice->where[i])
			continue;
		vec_for_each(test, &choice->where[i]->tests)
			if ((!hosts_only || is_of_host(test->key)) &&
			    !is_alternative(choice->where[i], test))
				add_test(sql, store, choice->where[i], test);
	}
}

void condition_add_hours(struct buffer *sql, const struct history_choice *choice)
{
	if (choice->since)
		buffer_format(sql, " AND hour >= %" PRId64, choice->since);
	if (choice->until)
		buffer_format(sql, " AND hour < %" PRId64, choice->until);
}

bool condition_tests(const struct history_choice *choice, const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(choice->where); i++)
		for (size_t at = 0; choice->where[i] && at < choice->where[i]->tests.count; at++)
			if (!strcmp(choice->where[i]->tests.items[at].key, key))
				return true;
	return false;
}
