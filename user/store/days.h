/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which days a store holds, and whether their sums can be used.
 *
 * A day's sums are made on each shard as a build, which counts only once its row
 * in "days" is written. That row says how many batches the shard had before the
 * summing began. Batches only ever arrive, so while the numbers agree the sums
 * are whole; when they do not, readers use the raw rows.
 */
#ifndef STORE_DAYS_H
#define STORE_DAYS_H

#include "store/driver.h"

struct store_day {
	s64 day;
	s64 batches;
	s64 summed; /* batches, by the latest build of each shard */
	VEC(s64) builds;
};

struct store_days {
	VEC(struct store_day) all; /* in order */
	s64 horizon;
};

/* After store_check(): of the whole store, or exactly and of this shard alone. */
must_check struct error *store_days_read(struct store *store, bool local, struct store_days *days);
void store_days_free(struct store_days *days);

/* Whether each build of @before is still the latest in @after, and so has not been dropped. */
bool store_days_kept(const struct store_days *before, const struct store_days *after);

#endif
