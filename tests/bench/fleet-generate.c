// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: fleet-generate STORE HOSTS HOURS SAMPLES
 *
 * Puts an hourly batch for each host, from yesterday's midnight on, with SAMPLES
 * samples from 20,000 stacks of 30 frames, some far more common than others.
 * Each of ten services has SAMPLES / 10 latencies of each kind, spread evenly over
 * the ten powers of two from 8 us, and ten counters. Host 3's I/O is 8 times slower.
 */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/units.h"
#include "store/schema.h"
#include "store/store.h"

#define STACKS 20000
#define DEPTH 30
#define SERVICES 10

static void add_sample(struct batch *batch)
{
	scoped(buffer_free) struct buffer stack = { 0 };
	u32 number = (u32)pow(STACKS, drand48());

	for (int depth = 0; depth < DEPTH; depth++) {
		autofree char *name = xformat("server::level%d::handle_request_%u", depth,
					      number >> (DEPTH - 1 - depth) / 2);

		batch_stack_add(&stack, PROFILE_USER, name);
	}
	batch_add(batch, BATCH_SAMPLES,
		  &(struct batch_row){ "service0", "", "cpu-clock", buffer_string(&stack), 0,
				       (double)(NS_PER_S / 19), 1 });
}

static void add_service(struct batch *batch, int number, long count, bool slow)
{
	static const char *const metrics[] = { BATCH_RUN_QUEUE, BATCH_TCP_RTT, BATCH_IO };
	autofree char *service = xformat("service%d", number);

	for (long i = 0; i < count * 3; i++) {
		bool io = i % 3 == 2;

		batch_add_latency(batch, service, metrics[i % 3], io ? "sda" : "",
				  (u64)(8000 * exp2(10 * drand48())) * (io && slow ? 8 : 1), 60);
	}
	for (int i = 0; i < 10; i++) {
		autofree char *name = xformat("tcp.Counter%d", i);

		batch_count(batch, service, name, "in:443", 1000 * (i + 1));
	}
}

static void add_dataset(struct batch *batch)
{
	static const struct attribute attributes[] = { { "comm" }, { "waits" }, { "none" }, { 0 } };
	static const struct relation relation = { "slow", NULL, attributes };
	scoped(batch_datasets_free) struct batch_datasets datasets = { batch, 60 };
	struct relation_store *store = batch_datasets_store(&datasets);
	struct rows *rows = store->open(store, &relation);

	for (int copy = 0; copy < 2; copy++) {
		rows_text(rows, "a\"\\\n'b");
		rows_integer(rows, 7);
		rows_null(rows);
	}
}

static struct error *put(struct store *store, int host, s64 hour, long samples)
{
	static const char warning[] = "WARNING: \tplanted";
	scoped(batch_free) struct batch batch = { .kernel = "6.12.0" };

	snprintf(batch.host, sizeof(batch.host), "host%d", host);
	batch.start_ns = hour * NS_PER_S;
	batch.duration_ns = HOUR_S * NS_PER_S;
	labels_add(&batch.labels, "zone", host % 2 ? "east" : "west");
	for (long i = 0; i < samples; i++)
		add_sample(&batch);
	for (int service = 0; service < SERVICES; service++)
		add_service(&batch, service, samples / SERVICES, host == 3);
	batch_add_message(&batch, "kernel", batch.start_ns + host, warning, sizeof(warning) - 1);
	add_dataset(&batch);
	return store_put(store, &batch, NULL);
}

int main(int argc, char **argv)
{
	scoped(store_close) struct store *store = NULL;
	s64 midnight = (time(NULL) / DAY_S - 1) * DAY_S;
	struct error *err;

	if (argc != 5)
		return 2;
	srand48(1);
	err = store_open(&store, &(struct store_options){ argv[1], .create = true });
	for (long hour = 0; hour < strtol(argv[3], NULL, 10); hour++)
		for (int host = 0; host < strtol(argv[2], NULL, 10) && !err; host++)
			err = put(store, host, midnight + hour * HOUR_S, strtol(argv[4], NULL, 10));
	if (err)
		fprintf(stderr, "%s\n", err->message);
	return !!err;
}
