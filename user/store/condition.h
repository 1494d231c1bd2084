/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A choice of rows, as SQL. */
#ifndef STORE_CONDITION_H
#define STORE_CONDITION_H

#include "store/driver.h"
#include "store/history.h"

/* Appends " AND ..." for the text in @column, which is matched as history.h says. */
void condition_add_value(struct buffer *sql, const struct store *store, const char *column,
			 const char *value);

/* The same for each test of @choice; with @hosts_only, for those of the host and kernel. */
void condition_add_tests(struct buffer *sql, const struct store *store,
			 const struct history_choice *choice, bool hosts_only);

void condition_add_hours(struct buffer *sql, const struct history_choice *choice);

bool condition_tests(const struct history_choice *choice, const char *key);

static inline bool condition_touches_day(const struct history_choice *choice, s64 day)
{
	return (day + 1) * DAY_S > choice->since && (!choice->until || day * DAY_S < choice->until);
}

static inline bool condition_covers_day(const struct history_choice *choice, s64 day)
{
	return day * DAY_S >= choice->since &&
	       (!choice->until || (day + 1) * DAY_S <= choice->until);
}

/* Appends to a list of numbers with commas between. */
static inline void condition_list(struct buffer *list, s64 number)
{
	buffer_format(list, "%s%" PRId64, list->size ? "," : "", number);
}

#endif
