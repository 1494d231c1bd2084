// SPDX-License-Identifier: GPL-2.0-or-later
/* Each step leaves the store true, so a run may end after any of them. */
#include <time.h>

#include "base/units.h"
#include "store/days.h"

struct numbers {
	VEC(s64) all;
};

static void numbers_free(struct numbers *numbers)
{
	vec_free(&numbers->all);
}

static void take_number(void *context, const struct datum *row)
{
	vec_push(&((struct numbers *)context)->all, row->integer);
}

/* Expiry is safe only once every shard has its sums. */
static struct error *identify_shards(struct store *const *shards, size_t count, struct numbers *ids)
{
	for (size_t i = 0; i < count; i++) {
		struct store *store = shards[i];
		s64 id = 0, known = 0;

		TRY(store_check(store));
		TRY(store_select(store, "i", store_take_integer, &id,
				 "SELECT max(shard) FROM meta%s", store_local(store->cluster)));
		TRY(store_select(shards[0], "i", store_take_integer, &known,
				 "SELECT count(*) FROM meta WHERE shard = %" PRId64, id));
		if (!known)
			return error_usage("%s is not a shard of %s", store->name, shards[0]->name);
		vec_for_each(other, &ids->all)
			if (*other == id)
				return error_usage("%s is a shard that was named already",
						   store->name);
		vec_push(&ids->all, id);
	}
	if (shards[0]->shards != count)
		return error_usage("%s has %zu shards: give --store for each", shards[0]->name,
				   shards[0]->shards);
	return NULL;
}

struct error *store_init(struct store *const *shards, size_t count, const char *cluster)
{
	scoped(numbers_free) struct numbers ids = { 0 };

	if (count > 1 && !cluster)
		return error_usage("several shards need --cluster, its name in remote_servers");
	for (size_t i = 0; i < count; i++)
		TRY(shards[i]->driver->create(shards[i], cluster));
	return error_wrap(identify_shards(shards, count, &ids), "checking every shard");
}

static struct error *sum_day(struct store *store, s64 shard, const struct store_day *day)
{
	const char *local = store_local(store->cluster);
	struct timespec now;
	s64 build;

	clock_gettime(CLOCK_REALTIME, &now);
	build = now.tv_sec * (s64)NS_PER_S + now.tv_nsec;
	vec_for_each(latest, &day->builds)
		build = max_of(build, *latest + 1);
	TRY(store_run(store,
		      "INSERT INTO daily%s SELECT day, %" PRId64
		      ", service, event, kernel, labels, stack, sum(weight), sum(seen)"
		      " FROM samples%s%s WHERE day = %" PRId64
		      " GROUP BY day, service, event, kernel, labels, stack",
		      local, build, local, store->driver->once, day->day));
	return store_run(store,
			 "INSERT INTO days%s VALUES (%" PRId64 ", %" PRId64 ", %" PRId64
			 ", %" PRId64 ")",
			 local, day->day, shard, build, day->batches);
}

static struct error *sum_days(struct store *store, s64 shard, s64 today, bool rebuild,
			      struct map *summed)
{
	scoped(store_days_free) struct store_days days = { 0 };

	TRY(store_days_read(store, true, &days));
	vec_for_each(day, &days.all) {
		/* Before the horizon, the raw rows may be gone in part. */
		if (day->day < days.horizon || day->day >= today ||
		    (day->batches == day->summed && !rebuild))
			continue;
		TRY(sum_day(store, shard, day));
		map_put(summed, day->day, store);
	}
	return NULL;
}

static void take_pair(void *context, const struct datum *row)
{
	take_number(context, &row[0]);
	take_number(context, &row[1]);
}

/* A build later than the latest may be another run's, still being made. */
static struct error *drop_builds(struct store *store, s64 first_day)
{
	scoped(store_days_free) struct store_days days = { 0 };
	scoped(numbers_free) struct numbers pairs = { 0 };

	TRY(store_days_read(store, true, &days));
	TRY(store_select(store, "ii", take_pair, &pairs, "SELECT DISTINCT day, build FROM daily%s",
			 store_local(store->cluster)));
	for (size_t i = 0; i < pairs.all.count; i += 2) {
		s64 number = pairs.all.items[i], build = pairs.all.items[i + 1];
		bool unused = number < first_day;

		vec_for_each(day, &days.all)
			unused |= day->day == number && day->builds.count &&
				  build < day->builds.items[0];
		if (unused)
			TRY(store->driver->drop(store, "daily", number, build));
	}
	return NULL;
}

static struct error *drop_days(struct store *store, enum store_table_id table, s64 first_day,
			       struct map *dropped)
{
	scoped(numbers_free) struct numbers days = { 0 };
	const char *name = store_tables[table].name;

	TRY(store_select(store, "i", take_number, &days,
			 "SELECT DISTINCT day FROM %s%s WHERE day < %" PRId64, name,
			 store_local(store->cluster), first_day));
	vec_for_each(day, &days.all) {
		TRY(store->driver->drop(store, name, *day, 0));
		map_put(dropped, *day, store);
	}
	return NULL;
}

static struct error *drop_stacks(struct store *store, s64 first_day)
{
	const char *local = store_local(store->cluster);
	s64 old = 0;

	TRY(store_select(store, "i", store_take_integer, &old,
			 "SELECT count(*) FROM stacks%s WHERE day < %" PRId64, local, first_day));
	if (!old)
		return NULL;
	if (store_is_file(store))
		return store_run(store, "DELETE FROM stacks WHERE day < %" PRId64, first_day);
	return store_run(store, "ALTER TABLE stacks%s DELETE WHERE day < %" PRId64, local,
			 first_day);
}

/* From here on, earlier batches are refused and readers take earlier days from their sums. */
static struct error *move_horizon(struct store *store, s64 shard, s64 horizon)
{
	scoped(buffer_free) struct buffer cluster = { 0 };

	if (horizon <= store->horizon)
		return NULL;
	store->driver->add_literal(&cluster, store->cluster, strlen(store->cluster));
	return store_run(store, "INSERT %sINTO meta%s VALUES (%" PRId64 ", %d, %" PRId64 ", %s)",
			 store_is_file(store) ? "OR IGNORE " : "", store_local(store->cluster),
			 shard, STORE_VERSION, horizon, buffer_string(&cluster));
}

static struct error *maintain(struct store *const *shards, size_t count,
			      const struct store_upkeep *upkeep, struct map *summed,
			      struct map *expired)
{
	s64 today = time(NULL) / DAY_S, horizon = today - upkeep->keep_days;
	s64 first_day = today - upkeep->keep_sums_days;
	scoped(numbers_free) struct numbers ids = { 0 };

	if (upkeep->keep_sums_days < upkeep->keep_days)
		return error_usage("the daily sums must be kept at least as long as the rest");
	TRY(identify_shards(shards, count, &ids));
	for (size_t i = 0; i < count; i++)
		TRY(sum_days(shards[i], ids.all.items[i], today, upkeep->rebuild, summed));
	for (size_t i = 0; i < count; i++)
		TRY(move_horizon(shards[i], ids.all.items[i], horizon));
	for (size_t i = 0; i < count; i++) {
		for (int table = 0; table <= STORE_BATCHES; table++)
			TRY(drop_days(shards[i], table, horizon, expired));
		TRY(drop_days(shards[i], STORE_DAYS, first_day, expired));
		TRY(drop_builds(shards[i], first_day));
	}
	for (size_t i = 0; i < count; i++)
		TRY(drop_stacks(shards[i], first_day));
	return NULL;
}

struct error *store_maintain(struct store *const *shards, size_t count, struct store_upkeep *upkeep)
{
	struct map summed = { 0 }, expired = { 0 };
	struct error *err = maintain(shards, count, upkeep, &summed, &expired);

	upkeep->days_summed = summed.count;
	upkeep->days_expired = expired.count;
	map_free(&summed, NULL);
	map_free(&expired, NULL);
	return err;
}
