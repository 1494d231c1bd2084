// SPDX-License-Identifier: GPL-2.0-or-later
/* The names that a recording keeps. docs/stacks.md gives the format. */
#include "base/cursor.h"
#include "base/notice.h"
#include "model/stack/site.h"

#define SITE_DETAILED 0x40
#define SITE_LATER 0x80
#define SITE_COUNT_MASK 0x3f

struct block_writer {
	struct buffer *out;
	struct map numbers; /* of the strings written so far, by their interned address */
	struct arena arena;
};

static void write_string(struct block_writer *writer, const char *text)
{
	u64 *number = map_get(&writer->numbers, (uintptr_t)text);

	buffer_varint(writer->out, number ? *number : 0);
	if (number)
		return;
	buffer_add(writer->out, text, strlen(text) + 1);
	number = arena_alloc(&writer->arena, sizeof(*number));
	*number = writer->numbers.count + 1;
	map_put(&writer->numbers, (uintptr_t)text, number);
}

static void write_site(struct block_writer *writer, const struct site *site, u64 previous)
{
	buffer_char(writer->out, (char)(site->name_count | (site->detailed ? SITE_DETAILED : 0) |
					(site->since_ns ? SITE_LATER : 0)));
	buffer_varint(writer->out, site->address - previous);
	if (site->since_ns)
		buffer_varint(writer->out, site->since_ns);
	for (size_t i = 0; i < site->name_count; i++) {
		write_string(writer, site->names[i].name);
		if (!site->detailed)
			continue;
		write_string(writer, site->names[i].source);
		buffer_varint(writer->out, site->names[i].line);
	}
}

static void write_place(struct buffer *out, const struct place *place)
{
	buffer_char(out, (char)place->kind);
	buffer_char(out, (char)place->state);
	buffer_add(out, &place->key, sizeof(place->key));
	buffer_add(out, place->build_id, strlen(place->build_id) + 1);
}

static int by_place(const void *left, const void *right)
{
	const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;

	if (a->place->kind != b->place->kind)
		return compare_of(a->place->kind, b->place->kind);
	if (a->place != b->place)
		return compare_of(a->place->key, b->place->key);
	return a->address != b->address ? compare_of(a->address, b->address) :
					  compare_of(a->since_ns, b->since_ns);
}

void stacks_write_block(struct stacks *stacks, struct buffer *out)
{
	struct block_writer writer = { .out = out };
	struct site **sites = stacks->sites_to_keep.items;
	size_t count = stacks->sites_to_keep.count;

	vec_for_each(place, &stacks->places_to_keep) {
		write_place(out, *place);
		buffer_char(out, 0);
	}
	vec_sort(&stacks->sites_to_keep, by_place);
	for (size_t i = 0; i < count; i++) {
		bool first = i == 0 || sites[i - 1]->place != sites[i]->place;

		if (first)
			write_place(out, sites[i]->place);
		write_site(&writer, sites[i], first ? 0 : sites[i - 1]->address);
		if (i + 1 == count || sites[i + 1]->place != sites[i]->place)
			buffer_char(out, 0);
	}
	stacks->places_to_keep.count = stacks->sites_to_keep.count = 0;
	map_free(&writer.numbers, NULL);
	arena_free(&writer.arena);
}

struct block_reader {
	struct cursor in;
	VEC(const char *) strings;
};

static const char *read_string(struct block_reader *reader)
{
	u64 number = cursor_varint(&reader->in);

	if (!number) {
		vec_push(&reader->strings, cursor_string(&reader->in));
		return *vec_last(&reader->strings);
	}
	if (number <= reader->strings.count)
		return reader->strings.items[number - 1];
	reader->in.overrun = true;
	return "";
}

static bool read_site(struct stacks *stacks, struct block_reader *reader, struct place *place,
		      u8 head, u64 address)
{
	struct source_frame names[INLINE_DEPTH_MAX + 1];
	u64 since_ns = head & SITE_LATER ? cursor_varint(&reader->in) : 0;
	size_t count = head & SITE_COUNT_MASK;
	struct site *site;

	if (!count || count > ARRAY_SIZE(names))
		return false;
	for (size_t i = 0; i < count; i++) {
		names[i] = (struct source_frame){ read_string(reader), "" };
		if (head & SITE_DETAILED) {
			names[i].source = read_string(reader);
			names[i].line = (u32)cursor_varint(&reader->in);
		}
	}
	if (reader->in.overrun)
		return false;
	site = site_name(stacks, site_get(stacks, place, address), names, count, since_ns);
	site->detailed = head & SITE_DETAILED;
	site->kept = true;
	return true;
}

static bool read_place(struct stacks *stacks, struct block_reader *reader)
{
	struct cursor *in = &reader->in;
	u8 kind = cursor_u8(in), state = cursor_u8(in), head;
	u64 key = cursor_u64(in), address = 0;
	const char *build_id = cursor_string(in);
	struct place *place;

	if (in->overrun || kind >= PLACE_UNKNOWN || state > BINARY_FULL)
		return false;
	place = place_get(stacks, kind, key);
	place_set_state(stacks, place, state, build_id);
	place->kept = true;
	while ((head = cursor_u8(in))) {
		address += cursor_varint(in);
		if (!read_site(stacks, reader, place, head, address))
			return false;
	}
	return !in->overrun;
}

static void read_block(struct stacks *stacks, const struct trace_symbols *block)
{
	struct block_reader reader = { .in = cursor_over(block->bytes, block->size) };
	bool sound = true;

	while (sound && reader.in.left)
		sound = read_place(stacks, &reader);
	vec_free(&reader.strings);
	if (!sound)
		notice(NOTICE_PARTIAL, "%s: some of the names of its stacks are damaged",
		       trace_info(stacks->trace)->name);
}

void stacks_read_blocks(struct stacks *stacks)
{
	const struct trace_symbols *block;

	for (; (block = trace_symbols(stacks->trace, stacks->blocks_read)); stacks->blocks_read++) {
		if (block->kind == NAMES_BLOCK)
			read_block(stacks, block);
	}
}
