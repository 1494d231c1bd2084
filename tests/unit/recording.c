// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/units.h"
#include "builder.h"
#include "source/source.h"
#include "trace/feed.h"
#include "trace/format.h"
#include "trace/meaning.h"
#include "trace/writer.h"
#include "unit.h"

/* Takes the trace. */
static struct buffer bytes_of(struct trace *trace, const struct writer_options *options)
{
	struct sink out = { .name = "memory", .fd = memfd_create("recording", 0) };
	struct buffer file = { 0 };

	assert_ok(trace_write(trace, &out, options, NULL));
	assert_ok(sink_close(&out));
	file.size = lseek(out.fd, 0, SEEK_END);
	file.bytes = xmalloc(file.size);
	ck_assert_int_eq(pread(out.fd, file.bytes, file.size, 0), file.size);
	close(out.fd);
	trace_close(trace);
	return file;
}

static struct error *open_bytes(const void *bytes, size_t size, bool piped, struct trace **trace)
{
	struct source_file *file;
	int ends[2];

	*trace = NULL;
	if (!piped)
		ends[0] = ends[1] = memfd_create("recording", 0);
	else if (pipe(ends) || fcntl(ends[1], F_SETPIPE_SZ, 1 << 20) < (int)size)
		return error_new("the test cannot make a pipe");
	if (write(ends[1], bytes, size) != (ssize_t)size)
		return error_system(errno, "the test cannot write");
	if (piped)
		close(ends[1]);
	else
		lseek(ends[0], 0, SEEK_SET);
	TRY(source_adopt(ends[0], "file", &file));
	return source_to_trace(file, NULL, trace);
}

/* Every event, whole, and the text of every field, so that each byte of it is touched. */
static struct error *transcribe(struct trace *trace, struct buffer *out)
{
	const struct event *event;

	while ((event = trace_next(trace))) {
		const struct layout *layout = event_layout(event->id);

		buffer_add(out, (u64[]){ event->ts_ns, event->cpu, event->id }, 3 * sizeof(u64));
		buffer_add(out, event->data, event->size);
		layout_for_each(field, layout)
			if (!(field->flags & CANOPY_ROW_TAIL))
				meaning_value(out, trace_names(trace), event, field);
	}
	return trace_result(trace);
}

static struct error *read_bytes(const struct buffer *file, size_t size, bool piped,
				struct buffer *out, bool *cut)
{
	scoped(trace_closep) struct trace *trace = NULL;
	struct error *err;

	out->size = 0;
	TRY(open_bytes(file->bytes, size, piped, &trace));
	trace_keep_ragged(trace);
	err = transcribe(trace, out);
	*cut = trace_info(trace)->cut_short;
	return err;
}

/* Events of every kind, with bodies that are partly noise, at intervals of every size. */
static struct builder *random_events(u32 count)
{
	struct builder *builder = builder_new(4);
	u8 noise[1024] __attribute__((aligned(8)));
	unsigned int seed = 1;
	u64 ts_ns = 1;

	builder_task(builder, 1, 1, "init");
	PLANT_ENTRY(builder, 1, 0, device, .dev = 1, .name = "sda");
	for (u32 i = 0; i < count; i++) {
		u8 id = rand_r(&seed) % 3 ?: rand_r(&seed) % CANOPY_EVENT_lost;
		const struct layout *layout = event_layout(id);
		u32 range = rand_r(&seed) % 4 ? 2 : 256, cpu = rand_r(&seed) % 4;
		struct tail tails[LAYOUT_MAX_TAILS];

		if (!layout)
			continue;
		memset(noise, 0, layout->size + 64);
		for (size_t at = 0; at < layout->size; at += range == 2 ? 4 : 1)
			noise[at] = rand_r(&seed) % range;
		for (size_t tail = 0; tail < layout->tails; tail++)
			tails[tail] = (struct tail){ noise, rand_r(&seed) % 64 };
		ts_ns +=
			1 + (((u64)rand_r(&seed) << 10) >> (i % 999 ? 20 + rand_r(&seed) % 22 : 0));
		builder_event(builder, ts_ns, cpu, id, noise, tails);
		if (i % 5000 == 77)
			builder_lose(builder, cpu, CANOPY_RING_HISTORY, i);
	}
	return builder;
}

static bool same_bytes(const struct buffer *a, const struct buffer *b)
{
	return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

static void check_round_trip(u32 count, bool piped)
{
	scoped(trace_closep) struct trace *planted = builder_trace(random_events(count));
	scoped(buffer_free) struct buffer file =
		bytes_of(builder_trace(random_events(count)), NULL);
	scoped(buffer_free) struct buffer wanted = { 0 }, got = { 0 }, copy = { 0 };
	struct trace *trace;
	bool cut;

	assert_ok(transcribe(planted, &wanted));
	assert_ok(read_bytes(&file, file.size, piped, &got, &cut));
	ck_assert(!cut && wanted.size > count && same_bytes(&got, &wanted));

	assert_ok(open_bytes(file.bytes, file.size, piped, &trace));
	ck_assert_uint_eq(trace_info(trace)->end_ns,
			  piped ? TIME_NEVER : trace_info(planted)->end_ns);
	ck_assert_int_eq(trace_can_rewind(trace), !piped);
	copy = bytes_of(trace, NULL);
	assert_ok(open_bytes(copy.bytes, copy.size, false, &trace));
	for (int pass = 0; pass < 2; pass++) {
		got.size = 0;
		assert_ok(transcribe(trace, &got));
		ck_assert(same_bytes(&got, &wanted));
		ck_assert_uint_eq(trace_info(trace)->lost, trace_info(planted)->lost);
		assert_ok(trace_rewind(trace));
	}
	trace_close(trace);
}

START_TEST(a_recording_and_its_copy_hold_every_bit)
{
	check_round_trip(120000, false);
	check_round_trip(5000, true);
}
END_TEST

static void check_skimming(struct trace *read, struct trace *skimmed)
{
	const struct trace_info *wanted = trace_info(read), *got = trace_info(skimmed);

	while (trace_next(read))
		;
	trace_skim(skimmed);
	assert_ok(trace_result(skimmed));
	ck_assert(wanted->events && wanted->lost);
	ck_assert_uint_eq(got->events, wanted->events);
	ck_assert_uint_eq(got->lost, wanted->lost);
	ck_assert_uint_eq(got->ring_bytes, wanted->ring_bytes);
	for (size_t i = 0; trace_ring(read, i); i++) {
		ck_assert_uint_eq(trace_ring(skimmed, i)->events, trace_ring(read, i)->events);
		ck_assert_uint_eq(trace_ring(skimmed, i)->last_ns, trace_ring(read, i)->last_ns);
	}
	trace_close(read);
	trace_close(skimmed);
}

START_TEST(skimming_counts_what_reading_does)
{
	struct trace *whole = builder_trace(random_events(20000));
	u64 start_ns = trace_info(whole)->start_ns, span_ns = trace_info(whole)->end_ns - start_ns;
	struct builder *parts[] = { random_events(20000), random_events(20000) };

	check_skimming(whole, builder_trace(random_events(20000)));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		builder_window(parts[i], start_ns + span_ns / 7, start_ns + span_ns / 7 * 6);
	check_skimming(builder_trace(parts[0]), builder_trace(parts[1]));
}
END_TEST

START_TEST(facts_travel_with_it)
{
	struct trace_command command = { (char *[]){ "make", "", "a b", NULL }, 7, 256, 20, 30 };
	scoped(buffer_free) struct buffer file = { 0 };
	struct builder *builder = builder_new(1);
	const struct names_snapshot *snapshot;
	struct trace *trace;

	builder_window(builder, 10, 50);
	builder_symbols(builder, 3, "names", 5);
	builder_snapshot(builder, CANOPY_TABLE_activity, SNAPSHOT_FIRST, 2,
			 &(struct canopy_activity_entry){ .tid = 7, .blocked_at = 4 });
	trace = builder_trace(builder);
	trace_set_command(trace, &command);
	trace_set_note(trace, "trigger", "io>5ms");
	file = bytes_of(trace, NULL);

	assert_ok(open_bytes(file.bytes, file.size, false, &trace));
	ck_assert_str_eq(trace_info(trace)->host, "planted");
	ck_assert_uint_eq(trace_info(trace)->end_ns - trace_info(trace)->start_ns, 40);
	ck_assert_uint_eq(trace_wall_ns(trace, 10), UINT64_C(1700000000000000010));
	ck_assert_str_eq(trace_command(trace)->argv[2], "a b");
	ck_assert_int_eq(trace_command(trace)->status, 256);
	ck_assert_str_eq(trace_note(trace, "trigger"), "io>5ms");
	ck_assert_mem_eq(trace_symbols(trace, 0)->bytes, "names", 5);
	ck_assert_ptr_null(trace_symbols(trace, 1));
	snapshot = names_snapshot(trace_names(trace), CANOPY_TABLE_activity, SNAPSHOT_FIRST);
	ck_assert_uint_eq(snapshot->activity[0]->blocked_at, 4);
	ck_assert_uint_eq(snapshot->activity[0]->woken_at, 0);
	trace_close(trace);
}
END_TEST

static size_t next_block(const struct buffer *file, size_t at, struct block_header *header)
{
	memcpy(header, file->bytes + at, sizeof(*header));
	return at + sizeof(*header) + header->stored_size;
}

START_TEST(every_whole_block_before_a_cut_reads)
{
	scoped(buffer_free) struct buffer file =
		bytes_of(builder_trace(random_events(250000)), NULL);
	scoped(buffer_free) struct buffer got = { 0 };
	size_t before = 0, grew = 0, at = sizeof(struct recording_header);
	struct block_header header;
	bool cut;

	assert_fails(read_bytes(&file, 12, false, &got, &cut), "cut short");
	assert_fails(read_bytes(&file, 60, true, &got, &cut), "cut short");
	for (at = next_block(&file, at, &header); at < file.size;) {
		size_t end = next_block(&file, at, &header);

		assert_ok(read_bytes(&file, end - 1, false, &got, &cut));
		ck_assert(cut && got.size == before);
		assert_ok(read_bytes(&file, end, false, &got, &cut));
		ck_assert_int_eq(cut, end < file.size);
		grew += got.size > before;
		before = got.size;
		at = end;
	}
	ck_assert_uint_ge(grew, 3);
}
END_TEST

START_TEST(no_changed_byte_goes_unnoticed)
{
	scoped(buffer_free) struct buffer file = bytes_of(builder_trace(random_events(20)), NULL);
	scoped(buffer_free) struct buffer got = { 0 };
	bool cut;

	for (size_t at = 0; at < file.size; at += at < 100 || at + 700 > file.size ? 1 : 37) {
		struct error *err;

		file.bytes[at] ^= 4;
		err = read_bytes(&file, file.size, at % 2, &got, &cut);
		ck_assert_msg(err, "byte %zu", at);
		ck_assert(at < sizeof(struct recording_header) || strstr(err->message, "damaged"));
		error_free(err);
		file.bytes[at] ^= 4;
	}
	file.bytes[RECORDING_MAGIC_SIZE] = RECORDING_VERSION + 1;
	assert_fails(read_bytes(&file, file.size, false, &got, &cut), "use a newer one");
	file.bytes[0] = 0;
	assert_fails(read_bytes(&file, file.size, false, &got, &cut), "not a Canopy recording");
	assert_fails(read_bytes(&file, 0, false, &got, &cut), "is empty");
}
END_TEST

static void add_block(struct buffer *file, struct block_header header, const void *body)
{
	header.flags &= ~BLOCK_ZSTD;
	header.stored_size = header.size;
	header.body_check = block_check(body, header.size);
	header.header_check = block_header_check(&header);
	buffer_add(file, &header, sizeof(header));
	buffer_add(file, body, header.size);
}

/* A copy with sound checksums. It has @changes bytes changed in each body, and then @extra. */
static struct buffer rebuild(const struct buffer *file, unsigned int *seed, unsigned int changes,
			     struct block_header *extra)
{
	struct buffer copy = { 0 };
	struct block_header header;
	u32 serial = 0;

	buffer_add(&copy, file->bytes, sizeof(struct recording_header));
	for (size_t at = copy.size, end; at < file->size; at = end) {
		autofree u8 *body = NULL;

		end = next_block(file, at, &header);
		body = xmalloc(header.size + 1);
		ZSTD_decompress(body, header.size, file->bytes + at + sizeof(header),
				header.stored_size);
		for (unsigned int i = 0; i < changes && header.size && rand_r(seed) % 2; i++)
			body[rand_r(seed) % header.size] = rand_r(seed);
		header.serial = serial++;
		add_block(&copy, header, body);
		if (extra && header.type != BLOCK_END) {
			extra->serial = serial++;
			add_block(&copy, *extra, "future");
		}
	}
	return copy;
}

START_TEST(nonsense_behind_good_checksums_does_no_harm)
{
	scoped(buffer_free) struct buffer file = bytes_of(builder_trace(random_events(150)), NULL);
	scoped(buffer_free) struct buffer got = { 0 };
	unsigned int seed = 1, refused = 0, rounds = 600;
	bool cut;

	for (unsigned int i = 0; i < rounds; i++) {
		scoped(buffer_free) struct buffer copy = rebuild(&file, &seed, 20, NULL);
		struct error *err = read_bytes(&copy, copy.size, false, &got, &cut);

		refused += !!err;
		error_free(err);
	}
	ck_assert(refused > 0 && refused < rounds);
}
END_TEST

START_TEST(unknown_blocks_are_skipped_unless_essential)
{
	scoped(buffer_free) struct buffer file = bytes_of(builder_trace(random_events(150)), NULL);
	scoped(buffer_free) struct buffer wanted = { 0 }, got = { 0 }, copy = { 0 };
	struct block_header extra = { .type = 99, .size = 6 };
	bool cut;

	assert_ok(read_bytes(&file, file.size, false, &wanted, &cut));
	copy = rebuild(&file, NULL, 0, &extra);
	assert_ok(read_bytes(&copy, copy.size, false, &got, &cut));
	ck_assert(same_bytes(&got, &wanted));
	buffer_free(&copy);
	extra.flags = BLOCK_ESSENTIAL;
	copy = rebuild(&file, NULL, 0, &extra);
	assert_fails(read_bytes(&copy, copy.size, false, &got, &cut), "needs a newer canopy-read");
}
END_TEST

/* A later module: fork has a field more, mark a tail more, migrate one less, and 200 is new. */
static const struct canopy_schema_row later_rows[] = {
	{ 4, CANOPY_IS_TYPE, .bits = 128, .name = "sched_process_fork" },
	{ 0, CANOPY_IS_TID, .bits = 32, .name = "parent_tid" },
	{ 0, CANOPY_IS_TID, .bits = 32, .name = "child_tid" },
	{ 0, 99, .bits = 64, .name = "clone_flags" },
	{ 3, CANOPY_IS_TYPE, .bits = 64, .name = "sched_migrate_task" },
	{ 0, CANOPY_IS_NUMBER, .bits = 32, .name = "dest_cpu" },
	{ 0, CANOPY_IS_TID, .bits = 32, .name = "tid" },
	{ 81, CANOPY_IS_TYPE, .bits = 64, .name = "mark" },
	{ 0, CANOPY_IS_TID, .bits = 32, .name = "tid" },
	{ 0, CANOPY_IS_TEXT, CANOPY_ROW_TAIL, .bits = 16, .name = "topic" },
	{ 0, CANOPY_IS_TEXT, CANOPY_ROW_TAIL, .bits = 16, .name = "text" },
	{ 200, CANOPY_IS_TYPE, .bits = 64, .name = "teleport" },
	{ 0, CANOPY_IS_NUMBER, .bits = 64, .name = "where" },
};

#define HEADER(id, words, time) ((id) | (words) << 8 | (u64)(time) << 20)
#define PAIR(low, high) ((low) | (u64)(high) << 32)

static struct error *feed_later_records(void *source, struct trace *trace)
{
	/* clang-format off */
	static const u64 words[] = {
		HEADER(4, 3, 1), PAIR(10, 11), 0xabc,
		HEADER(200, 2, 2), 5,
		HEADER(3, 2, 3), PAIR(2, 11),
		HEADER(81, 2, 4), PAIR(11, 900 << 16),
		HEADER(81, 4, 5), PAIR(11, 1 | 2 << 16), 't', 'h' | 'i' << 8,
	};
	/* clang-format on */
	struct slice *slice = slice_new(ARRAY_SIZE(words));

	slice->time = CANOPY_TIME_NS | 100;
	memcpy(slice->data, words, sizeof(words));
	feed_slice(trace, slice);
	feed_end(trace, 200);
	return NULL;
}

START_TEST(another_schema_is_read_by_its_names)
{
	static const struct feed_ops ops = { feed_later_records, NULL, free };
	struct trace *trace = trace_new("later", &ops, NULL);
	scoped(buffer_free) struct buffer file = { 0 };
	const struct event *event;

	assert_ok(feed_host(trace, &(struct canopy_anchor){ .cpus = 1 }, TRACE_LIVE));
	assert_ok(feed_schema(trace, later_rows, sizeof(later_rows)));
	file = bytes_of(trace, NULL);
	assert_ok(open_bytes(file.bytes, file.size, false, &trace));
	event = trace_next(trace);
	ck_assert(event->fork->parent_tid == 10 && event->fork->child_tid == 11 &&
		  event->size == 8);
	event = trace_next(trace);
	ck_assert_mem_eq(event->data, (&(struct canopy_migrate){ .tid = 11, .dest_cpu = 2 }), 8);
	event = trace_next(trace);
	ck_assert_uint_eq(event->ts_ns, 105);
	ck_assert_uint_eq(event_tail(event, 0).size, 2);
	ck_assert_mem_eq(event_tail(event, 0).bytes, "hi", 2);
	ck_assert_ptr_null(trace_next(trace));
	ck_assert_uint_eq(trace_info(trace)->unknown, 1);
	ck_assert_uint_eq(trace_info(trace)->malformed, 1);
	trace_close(trace);
}
END_TEST

START_TEST(a_part_keeps_only_its_own_events_and_losses)
{
	struct writer_options options = { .from_ns = 10000, .to_ns = 20000 };
	scoped(buffer_free) struct buffer file = { 0 }, got = { 0 };
	struct builder *builder = builder_new(1);
	struct trace *trace;

	for (u32 ts_ns = 1; ts_ns < 30000; ts_ns++) {
		PLANT(builder, ts_ns, 0, sched_migrate_task, migrate, .tid = ts_ns);
		if (ts_ns % 10000 == 5000)
			builder_lose(builder, 0, CANOPY_RING_HISTORY, ts_ns);
	}
	file = bytes_of(builder_trace(builder), &options);
	assert_ok(open_bytes(file.bytes, file.size, false, &trace));
	trace_keep_ragged(trace);
	ck_assert_uint_eq(trace_next(trace)->migrate->tid, 10000);
	assert_ok(transcribe(trace, &got));
	ck_assert_uint_eq(trace_info(trace)->events, 10001);
	ck_assert_uint_eq(trace_info(trace)->lost, 15000);
	ck_assert_uint_eq(trace_info(trace)->end_ns, 20000);
	trace_close(trace);
}
END_TEST

static void replace_stack(void *context, const struct event *event, struct buffer *out)
{
	struct tail tails[4] = { [TAIL_USER_FRAMES] = { &(u64){ 0x1234 }, 8 } };

	*(size_t *)context = event_tail(event, TAIL_USER_STACK).size;
	event_compose(out, event->id, event->data, tails);
}

static struct error *add_names(void *context, struct writer *writer, bool last)
{
	writer_add_symbols(writer, 1, context, sizeof(size_t));
	return NULL;
}

START_TEST(rewritten_stacks_come_after_their_symbols_even_in_a_pipe)
{
	static const u8 stack[4096];
	size_t seen = 0;
	struct writer_hooks hooks = { &seen, .sample = replace_stack, .flush = add_names };
	scoped(buffer_free) struct buffer file = { 0 };
	struct builder *builder = builder_new(1);
	const struct event *event;
	struct trace *trace;

	builder_event(builder, 5, 0, CANOPY_EVENT_sample, &(struct canopy_sample){ .tid = 3 },
		      (struct tail[4]){ [TAIL_USER_STACK] = { stack, sizeof(stack) } });
	file = bytes_of(builder_trace(builder), &(struct writer_options){ .hooks = &hooks });
	assert_ok(open_bytes(file.bytes, file.size, true, &trace));
	event = trace_next(trace);
	ck_assert_uint_eq(*(const size_t *)trace_symbols(trace, 0)->bytes, sizeof(stack));
	ck_assert_uint_eq(event->sample->user_stack_size, 0);
	ck_assert_uint_eq(*(const u64 *)event_tail(event, TAIL_USER_FRAMES).bytes, 0x1234);
	ck_assert_uint_eq(trace_info(trace)->ring_bytes,
			  8 + sizeof(*event->sample) + sizeof(stack));
	trace_close(trace);
}
END_TEST

START_TEST(a_full_disk_is_an_error)
{
	scoped(trace_closep) struct trace *trace = builder_trace(random_events(10));
	struct sink out;

	assert_ok(sink_open(&out, "/dev/full", 0));
	assert_fails(trace_write(trace, &out, NULL, NULL), "No space left");
	assert_fails(sink_close(&out), "/dev/full");
}
END_TEST

/* A recording's opening, and then @count blocks of 16 MiB of zeros, of no known type. */
static struct buffer make_bomb(unsigned int count)
{
	const size_t size = 16 << 20, room = 4096;
	struct buffer file = bytes_of(builder_trace(builder_new(1)), NULL);
	autofree char *zeros = xcalloc(1, size), *stored = xmalloc(room);
	size_t stored_size = ZSTD_compress(stored, room, zeros, size, 1);
	struct block_header header;

	for (file.size = sizeof(struct recording_header);;
	     file.size += sizeof(header) + header.stored_size) {
		memcpy(&header, file.bytes + file.size, sizeof(header));
		if (header.type != BLOCK_ITEMS)
			break;
	}
	header = (struct block_header){ 99,
					BLOCK_ZSTD,
					0,
					header.serial,
					stored_size,
					size,
					.body_check = block_check(stored, stored_size) };
	for (; count; count--, header.serial++) {
		header.header_check = block_header_check(&header);
		buffer_add(&file, &header, sizeof(header));
		buffer_add(&file, stored, stored_size);
	}
	return file;
}

START_TEST(a_small_file_may_not_stand_for_a_vast_one)
{
	scoped(buffer_free) struct buffer modest = make_bomb(2), vast = make_bomb(1000);
	scoped(buffer_free) struct buffer out = { 0 };
	bool cut;

	for (int piped = 0; piped < 2; piped++) {
		assert_ok(read_bytes(&modest, modest.size, piped, &out, &cut));
		assert_fails(read_bytes(&vast, vast.size, piped, &out, &cut), "1000 times as much");
	}
}
END_TEST

UNIT_SUITE(recording, a_small_file_may_not_stand_for_a_vast_one, skimming_counts_what_reading_does,
	   a_recording_and_its_copy_hold_every_bit, facts_travel_with_it,
	   every_whole_block_before_a_cut_reads, no_changed_byte_goes_unnoticed,
	   nonsense_behind_good_checksums_does_no_harm, unknown_blocks_are_skipped_unless_essential,
	   another_schema_is_read_by_its_names, a_part_keeps_only_its_own_events_and_losses,
	   rewritten_stacks_come_after_their_symbols_even_in_a_pipe, a_full_disk_is_an_error);
