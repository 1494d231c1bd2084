// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Well-formed traces of two hosts that say anything at all. The input is a run
 * of steps, each followed by its struct and its tails.
 */
#include "../unit/builder.h"
#include "fuzz.h"
#include "trace/clock.h"
#include "trace/layout.h"

#define HOSTS 2
#define CPUS 2
#define LAST_NS (CLOCK_LATEST / 4)

/* Ids from here on are tables. */
#define FIRST_TABLE 224

struct step {
	u8 id;
	u8 cpu : 1;
	u8 host : 1;
	u8 life; /* of an entry; coded as @delay is, and 0 is for ever */
	u8 delay; /* two bits of mantissa under six of exponent */
	u8 words;
	u8 tail_size;
	u8 unused[2];
};

static u64 decode_time(u8 code)
{
	return (u64)(code & 3) << min_of(code >> 2, 60);
}

static void play_step(struct builder *builder, const struct step *step, u64 now_ns, const u8 *bytes)
{
	u64 body[UINT8_MAX] = { 0 }, life_ns = decode_time(step->life);
	struct tail tails[LAYOUT_MAX_TAILS];
	unsigned int table = step->id - FIRST_TABLE;

	memcpy(body, bytes, step->words * sizeof(u64));
	for (size_t i = 0; i < LAYOUT_MAX_TAILS; i++)
		tails[i] = (struct tail){ bytes + step->words * sizeof(u64), step->tail_size };
	if (step->id == CANOPY_EVENT_lost)
		builder_lose(builder, step->cpu, body[1] % CANOPY_RING_KINDS, (u32)body[0]);
	else if (event_layout(step->id))
		builder_event(builder, now_ns, step->cpu, step->id, body, tails);
	else if (step->id < FIRST_TABLE || !table_layout(table))
		return;
	else if (table == CANOPY_TABLE_activity || table == CANOPY_TABLE_inflight)
		builder_snapshot(builder, table, step->cpu, now_ns, body);
	else
		builder_entry(builder, table, now_ns, life_ns ? now_ns + life_ns : 0, body);
}

static void play(const u8 *bytes, size_t size, struct trace *traces[HOSTS])
{
	struct builder *builders[HOSTS] = { builder_new(CPUS), builder_new(CPUS) };
	u64 now_ns = 1000;
	struct step step;

	for (size_t at = 0, length; at + sizeof(step) <= size; at += length) {
		memcpy(&step, bytes + at, sizeof(step));
		length = sizeof(step) + step.words * sizeof(u64) + step.tail_size;
		if (length > size - at)
			break;
		now_ns = min_of(now_ns + decode_time(step.delay), LAST_NS);
		play_step(builders[step.host], &step, now_ns, bytes + at + sizeof(step));
	}
	for (size_t i = 0; i < HOSTS; i++)
		traces[i] = builder_trace(builders[i]);
}

static bool run(const u8 *bytes, size_t size)
{
	struct trace *traces[HOSTS];

	play(bytes, size, traces);
	return fuzz_use_traces(traces, HOSTS);
}

struct dice {
	u64 state;
	u64 wildness; /* of 64 values, how many are extreme */
};

static bool is_wild(struct dice *dice)
{
	return fuzz_random(&dice->state, 64) < dice->wildness;
}

/* Mostly so small that events are about the same things. */
static u64 pick_value(struct dice *dice, unsigned int bits)
{
	u64 most = UINT64_MAX >> (64 - bits), small = fuzz_random(&dice->state, 4);
	const u64 extremes[] = { most - small, most / 2 + small, fuzz_random(&dice->state, 16),
				 small << fuzz_random(&dice->state, bits) };

	return most & (is_wild(dice) ? extremes[fuzz_random(&dice->state, 4)] : small);
}

static void add_step(struct buffer *out, struct dice *dice, u8 id, bool two_hosts)
{
	const struct layout *layout =
		id < FIRST_TABLE ? event_layout(id) : table_layout(id - FIRST_TABLE);
	u64 body[UINT8_MAX] = { 0 };
	struct step step = { .id = id };
	u64 *random = &dice->state;

	if (!layout)
		return;
	step.cpu = fuzz_random(random, CPUS);
	step.host = two_hosts && fuzz_random(random, HOSTS);
	step.delay = id < FIRST_TABLE ? 60 + fuzz_random(random, 30) : 0;
	if (is_wild(dice) && !fuzz_random(random, 8))
		step.delay = fuzz_random(random, 256);
	if (is_wild(dice))
		step.life = fuzz_random(random, 128);
	step.words = layout->size / sizeof(u64);
	step.tail_size = layout->tails ? 8 : 0;
	layout_for_each(field, layout) {
		if (field_is_number(field))
			body[field->offset / 64] |= pick_value(dice, field->bits)
						    << field->offset % 64;
		else if (!(field->flags & CANOPY_ROW_TAIL))
			((char *)body)[field->offset / 8] = 'a';
	}
	buffer_add(out, &step, sizeof(step));
	buffer_add(out, body, layout->size);
	buffer_add(out, "key=text", step.tail_size);
}

static void add_steps(struct buffer *out, unsigned int number, u32 groups, bool two_hosts)
{
	static const u8 tables[] = { CANOPY_TABLE_task,	    CANOPY_TABLE_activity,
				     CANOPY_TABLE_cgroup,   CANOPY_TABLE_device,
				     CANOPY_TABLE_inflight, CANOPY_TABLE_flow };
	struct dice dice = { number, UINT64_C(4) * (number / 8 % 8) };

	for (size_t i = 0; i < 3 * ARRAY_SIZE(tables); i++)
		add_step(out, &dice, FIRST_TABLE + tables[i % ARRAY_SIZE(tables)], two_hosts);
	for (unsigned int count = 0; count < 60;) {
		/* Switches and wake-ups, ids 1 and 2, are the most common. */
		u8 id = 1 + fuzz_random(&dice.state,
					fuzz_random(&dice.state, 16) ? CANOPY_EVENT_lost : 2);

		if (event_layout(id) && event_layout(id)->group & groups) {
			add_step(out, &dice, id, two_hosts);
			count++;
		}
	}
}

static void seed_events(struct buffer *out, unsigned int number)
{
	static const u32 groups[] = { CANOPY_GROUP_BLOCK, CANOPY_GROUP_TCP | CANOPY_GROUP_SOCKET,
				      CANOPY_GROUP_MARK, UINT32_MAX };

	add_steps(out, number, CANOPY_GROUP_SCHED | groups[number % ARRAY_SIZE(groups)],
		  number / ARRAY_SIZE(groups) % 2);
}
FUZZ_TARGET(events, run, seed_events, 64);

/* Any user can write these, so they get a corpus of their own. */
static void seed_marks(struct buffer *out, unsigned int number)
{
	add_steps(out, number, CANOPY_GROUP_MARK, number % 2);
}
FUZZ_TARGET(marks, run, seed_marks, 8);

struct trace *fuzz_sample_trace(unsigned int number)
{
	scoped(buffer_free) struct buffer steps = { 0 };
	struct trace *traces[HOSTS];

	add_steps(&steps, number, UINT32_MAX, false);
	play((const u8 *)steps.bytes, steps.size, traces);
	trace_close(traces[1]);
	return traces[0];
}
