// SPDX-License-Identifier: GPL-2.0-or-later
/* A batch in an agent's spool. The input is what its zstd frame holds. */
#include "report/batch.h"

#include <zstd.h>

#include "fuzz.h"

#define MAGIC "canopy batch 1\n"

static void use_rows(const struct batch *batch)
{
	scoped(buffer_free) struct buffer labels = { 0 };
	struct profile profile = { 0 };

	for (int part = 0; part < BATCH_PARTS; part++) {
		for (size_t i = 0; i < batch_row_count(batch, part); i++) {
			struct batch_row row = batch_get(batch, part, i);

			labels.size = 0;
			buffer_add(&labels, batch->labels.bytes, batch->labels.size);
			labels_merge(&labels, row.labels);
			if (part == BATCH_SAMPLES)
				batch_stack_to_profile(&profile, row.subject);
		}
	}
	profile_free(&profile);
}

static bool run(const u8 *bytes, size_t size)
{
	scoped(batch_free) struct batch batch = { 0 }, again = { 0 };
	scoped(buffer_free) struct buffer file = { 0 };
	size_t room = ZSTD_compressBound(size);

	buffer_text(&file, MAGIC);
	file.size += ZSTD_compress(buffer_reserve(&file, room), room, bytes, size, 1);
	if (!fuzz_ok(batch_decode(&batch, file.bytes, file.size)))
		return false;
	use_rows(&batch);
	file.size = 0;
	batch_encode(&batch, &file);
	fuzz_promise(fuzz_ok(batch_decode(&again, file.bytes, file.size)) &&
			     batch_id(&again) == batch_id(&batch),
		     "a batch that was read can be spooled again, as the same batch");
	return true;
}

static void seed(struct buffer *out, unsigned int number)
{
	scoped(batch_free) struct batch batch = { "host", "6.1.0", 1700000000000000000, 60 };
	scoped(buffer_free) struct buffer file = { 0 };
	const size_t room = 4096;

	labels_add(&batch.labels, "zone", number % 2 ? "a,b" : "c");
	for (const char *const *stack = (const char *[]){ "p a\nu f", "p a\nk f", NULL }; *stack;
	     stack++)
		batch_add(&batch, BATCH_SAMPLES,
			  &(struct batch_row){ "web", "\nk=v\n", "cpu-clock", *stack, 0,
					       number % 2 ? 1e308 : 1, 3 });
	batch_add_latency(&batch, "web", BATCH_IO, "sda", number, 60);
	batch_count(&batch, "", BATCH_LOST_EVENTS, "", 7);
	batch_add_message(&batch, "kernel", 1, "BUG", 3);
	batch_add(&batch, BATCH_DATASETS,
		  &(struct batch_row){ "", "", "slow", "{\"a\":1}", 0, 1, 1 });
	batch_encode(&batch, &file);
	out->size += ZSTD_decompress(buffer_reserve(out, room), room, file.bytes + strlen(MAGIC),
				     file.size - strlen(MAGIC));
}
FUZZ_TARGET(batch, run, seed, 2);
