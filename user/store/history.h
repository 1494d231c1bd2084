/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Questions to a store. The store does the summing, and either kind gives the
 * same answer in the same order. Days that cannot be answered for, because only
 * their sums are left, are left out with a NOTICE_PARTIAL.
 */
#ifndef STORE_HISTORY_H
#define STORE_HISTORY_H

#include "report/profile_filter.h"
#include "store/schema.h"
#include "store/store.h"

struct history_choice {
	s64 since; /* seconds since 1970, on the hour */
	s64 until; /* not included; 0: no end */
	/*
	 * Both must hold; either may be NULL. Keys are service, host, kernel or a
	 * label's. A value is matched whole, or by its start if it ends in '*'.
	 */
	const struct profile_selection *where[2];
	const char *event; /* of samples; NULL: the one that has most */
};

/* Samples that have one value of a column. */
struct history_sum {
	s64 day; /* since 1970; 0 unless days were asked for */
	const char *event;
	const char *name; /* "" for a stack */
	s64 stack;
	double weight;
	u64 seen;
};

/* Starts as { 0 }. */
struct history_sums {
	VEC(struct history_sum) all; /* in order of day, name and stack */
	const char *event; /* NULL if there are none */
	struct intern strings;
};

/* @column is "stack", "service", "host", "kernel" or "labels". */
must_check struct error *history_sum(struct store *store, const struct history_choice *choice,
				     const char *column, bool by_day, struct history_sums *sums);
void history_sums_free(struct history_sums *sums);

struct history_day {
	s64 day;
	struct profile profile;
};

/* Starts as { 0 }. */
struct history_profiles {
	VEC(struct history_day) days; /* without @by_day, at most one */
};

must_check struct error *history_profiles(struct store *store, const struct history_choice *choice,
					  bool by_day, struct history_profiles *profiles);
void history_profiles_free(struct history_profiles *profiles);

/* All but @name are the program's own SQL. */
struct history_query {
	int table; /* an enum batch_part, or STORE_BATCHES */
	const char *columns;
	const char *types; /* a letter for each column: integer, real or text */
	const char *rest; /* GROUP BY and what follows */
	const char *name; /* of the metric, counter, kind or dataset, as a value; NULL: any */
};

/* From a table other than the samples. A row's text ends in a NUL, and lasts for the call. */
must_check struct error *history_select(struct store *store, const struct history_choice *choice,
					const struct history_query *query,
					void (*take)(void *context, const struct datum *row),
					void *context);

/* What the chosen hosts reported as missing in the period, whatever the service or label. */
struct history_loss {
	u64 events;
	u64 rows;
	u64 batches;
	u64 samples;
};

must_check struct error *history_loss(struct store *store, const struct history_choice *choice,
				      struct history_loss *loss);

#endif
