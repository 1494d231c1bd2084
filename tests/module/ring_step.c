// SPDX-License-Identifier: GPL-2.0-only
/*
 * Single-steps a writer on a tiny ring and breaks in at each of its
 * instructions in turn, with a record, a chunk or several laps of nested
 * writing. The ring is checked there, as a crash would find it, and again when
 * the writer has finished. Loading fails if anything is amiss.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/debugreg.h>

#include "ring_clock.h"

#define CHUNK_SIZE 160
#define CHUNKS 4
#define RECORD_WORDS 3
#define PER_CHUNK 4
#define RECORD_ID 81

static u64 memory[CHUNKS * CHUNK_SIZE / CANOPY_WORD];
static struct canopy_ring ring;

static u64 produced, refused, last_nested;
static unsigned int steps, break_at, burst;
static bool stepping, broke_in;
static const char *fault;

struct survey {
	u64 accounted; /* records and drops since the ring began */
	u64 dropped;
	u64 time;
	unsigned int unfinished;
	bool found;
};

static void ignore_filling(void)
{
}

static noinline bool write_record(u64 serial)
{
	struct canopy_slot slot;

	if (!canopy_ring_try(READ_ONCE(ring.chunk), ring.chunk_words, RECORD_WORDS, &slot) &&
	    !canopy_ring_reserve(&ring, RECORD_WORDS, &slot))
		return false;
	if (slot.header[1] || slot.header[2])
		fault = "a reservation was not zeroed";
	WRITE_ONCE(slot.header[1], serial);
	WRITE_ONCE(slot.header[2], ~serial);
	canopy_ring_commit(&slot, RECORD_ID);
	return true;
}

static void survey_chunk(const struct canopy_chunk *chunk, u64 wanted, struct survey *survey)
{
	const u64 *word = (const u64 *)(chunk + 1),
		  *end = (const u64 *)chunk + CANOPY_STATE_WORDS(chunk->state);

	if (end - word != CANOPY_STATE_RECORDS(chunk->state) * RECORD_WORDS)
		fault = "a chunk's words and records disagree";
	for (; word < end; word += RECORD_WORDS) {
		u64 time = chunk->time + CANOPY_RECORD_TIME(*word);

		if (!*word && (word[1] || word[2]))
			fault = "a body stands behind a header of zeros";
		if (!CANOPY_RECORD_ID(*word)) {
			survey->unfinished++;
			continue;
		}
		if (CANOPY_RECORD_WORDS(*word) != RECORD_WORDS || word[1] != ~word[2])
			fault = "a finished record is torn";
		if (time < survey->time)
			fault = "time goes back";
		survey->time = time;
		survey->found |= word[1] == wanted;
	}
}

/* Reads the ring as a dump's reader does: by the chunks' own numbers alone. */
static struct survey survey_ring(u64 wanted)
{
	struct survey survey = {};
	u64 sequence, newest = 0;
	bool started = false;

	for (sequence = 1; sequence <= CHUNKS; sequence++)
		newest = max(newest, canopy_ring_chunk(&ring, sequence)->sequence);
	for (sequence = newest < CHUNKS ? 1 : newest - CHUNKS + 1; sequence <= newest; sequence++) {
		const struct canopy_chunk *chunk = canopy_ring_chunk(&ring, sequence);

		if (chunk->sequence != sequence || !CANOPY_STATE_WORDS(chunk->state))
			continue;
		if (started && (chunk->written + chunk->dropped != survey.accounted ||
				chunk->dropped != survey.dropped))
			fault = "a chunk's counts do not follow from the one before";
		started = true;
		survey_chunk(chunk, wanted, &survey);
		survey.dropped = chunk->dropped + chunk->dropped_after;
		survey.accounted =
			chunk->written + CANOPY_STATE_RECORDS(chunk->state) + survey.dropped;
	}
	return survey;
}

static void write_nested(void)
{
	struct survey survey;
	unsigned int i;

	for (i = 0; i < burst; i++) {
		if (write_record(++produced))
			last_nested = produced;
		else
			refused++;
	}
	survey = survey_ring(last_nested);
	if (burst <= PER_CHUNK / 2 && refused)
		fault = "a short interruption lost a record";
	if (last_nested && !survey.found)
		fault = "a crash would hide a finished record";
	/* The writer below may not have reserved yet. */
	if (produced - survey.accounted > 1 || survey.unfinished > 1)
		fault = "a crash would miscount";
}

static int on_trap(struct notifier_block *block, unsigned long why, void *data)
{
	struct die_args *trap = data;

	if (why != DIE_DEBUG || !READ_ONCE(stepping))
		return NOTIFY_DONE;
	*(unsigned long *)trap->err &= ~DR_STEP;
	if (steps++ == break_at) {
		write_nested();
		broke_in = true;
		trap->regs->flags &= ~X86_EFLAGS_TF;
	}
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap, .priority = INT_MAX };

static __always_inline void change_flags(unsigned long set, unsigned long clear)
{
	asm volatile("pushfq; orq %0, (%%rsp); andq %1, (%%rsp); popfq; nop"
		     :
		     : "r"(set), "r"(~clear)
		     : "memory", "cc");
}

static void run_case(unsigned int before)
{
	struct canopy_region region = { .chunk_size = CHUNK_SIZE, .size = sizeof(memory) };
	struct survey survey;
	bool written;
	u64 serial;

	memset(memory, 0, sizeof(memory));
	canopy_ring_init(&ring, memory, &region, ignore_filling);
	produced = refused = last_nested = steps = 0;
	broke_in = false;
	while (produced < before)
		write_record(++produced);

	serial = ++produced;
	local_irq_disable();
	WRITE_ONCE(stepping, true);
	change_flags(X86_EFLAGS_TF, 0);
	written = write_record(serial);
	change_flags(0, X86_EFLAGS_TF);
	WRITE_ONCE(stepping, false);
	local_irq_enable();

	refused += !written;
	if (!write_record(++produced))
		fault = "the ring did not recover";
	survey = survey_ring(produced);
	if (survey.accounted != produced || survey.dropped != refused || survey.unfinished ||
	    !survey.found)
		fault = "produced is not written plus dropped";
}

static int __init step_init(void)
{
	/* Room to spare, the last place in a chunk, and a full chunk; the ring has wrapped. */
	static const unsigned int fills[] = { 5 * PER_CHUNK + 1, 6 * PER_CHUNK - 1, 6 * PER_CHUNK };
	static const unsigned int bursts[] = { 1, PER_CHUNK + 1, 3 * CHUNKS * PER_CHUNK };
	unsigned int cases = 0, with_drops = 0, i;

	register_die_notifier(&notifier);
	for (i = 0; i < ARRAY_SIZE(fills) * ARRAY_SIZE(bursts) && !fault; i++) {
		burst = bursts[i % ARRAY_SIZE(bursts)];
		break_at = 0;
		do {
			run_case(fills[i / ARRAY_SIZE(bursts)]);
			cases += broke_in;
			with_drops += refused > 0;
			cond_resched();
		} while (broke_in && !fault && ++break_at);
	}
	unregister_die_notifier(&notifier);

	if (fault) {
		pr_err("case %u, instruction %u: %s\n", i - 1, break_at, fault);
		return -EIO;
	}
	pr_info("cases %u with_drops %u\n", cases, with_drops);
	return 0;
}

static void __exit step_exit(void)
{
}

module_init(step_init);
module_exit(step_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Interrupts a ring writer at every instruction");
