// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace/pack.h"

#include "base/cursor.h"
#include "trace/format.h"

#define PHRASES 16383 /* so that a code takes at most two bytes */
#define PHRASE_WORDS 3
#define PHRASE_SLOTS 32768
#define SHAPE_MASK ((UINT64_C(1) << CANOPY_RECORD_TIME_SHIFT) - 1)
#define TIME_MASK ((UINT64_C(1) << CANOPY_RECORD_TIME_BITS) - 1)
#define TID_MASK 0x3fffff
#define EXACT_CLASSES 16
#define TIME_CLASSES (EXACT_CLASSES + (CANOPY_RECORD_TIME_BITS - 4) * 4)

/* A short record without its time. The same few make up most of a trace. */
struct phrase {
	u64 words[PHRASE_WORDS];
};

struct packer {
	struct buffer columns[PACK_COLUMNS];
	u64 bits;
	unsigned int bit_count;
	size_t bytes;
	u32 phrase_count;
	struct phrase phrases[PHRASES];
	u16 codes[PHRASE_SLOTS]; /* a hash table of indices, plus one */
};

/*
 * A switch's outgoing task, and a waker in task context, are the task that the
 * last switch ran. This takes that tid out of the first word, or puts it back.
 */
static inline u64 toggle_running(u8 id, u64 word, u64 *running)
{
	if (id == CANOPY_EVENT_sched_switch) {
		word ^= *running;
		*running = word >> 32 & TID_MASK;
	} else if (id == CANOPY_EVENT_sched_waking && !(word >> 54 & 3)) {
		word ^= *running << 32;
	}
	return word;
}

static inline size_t class_column(u8 id)
{
	return PACK_TIME_CLASSES + (id == CANOPY_EVENT_sched_switch ? 0 :
				    id == CANOPY_EVENT_sched_waking ? 1 :
								      2);
}

struct packer *packer_new(void)
{
	return xcalloc(1, sizeof(struct packer));
}

void packer_free(struct packer *packer)
{
	for (size_t i = 0; i < PACK_COLUMNS; i++)
		buffer_free(&packer->columns[i]);
	free(packer);
}

static inline void put_bits(struct packer *packer, u64 value, unsigned int count)
{
	struct buffer *column = &packer->columns[PACK_TIME_BITS];
	unsigned int bytes;

	packer->bits |= value << packer->bit_count;
	packer->bit_count += count;
	bytes = packer->bit_count / 8;
	memcpy(buffer_reserve(column, sizeof(u64)), &packer->bits, sizeof(u64));
	column->size += bytes;
	packer->bits >>= bytes * 8;
	packer->bit_count %= 8;
}

/* The class is like a small floating-point number; the bits below it are noise. */
static inline void put_time(struct packer *packer, u8 id, u64 delta)
{
	unsigned int class = delta;

	if (delta >= EXACT_CLASSES) {
		unsigned int low = 61 - __builtin_clzll(delta);

		class = EXACT_CLASSES + (low - 2) * 4 + (delta >> low & 3);
		put_bits(packer, delta & ((UINT64_C(1) << low) - 1), low);
	}
	buffer_char(&packer->columns[class_column(id)], (char)class);
}

/* Its code; or 0, having remembered it if there is room. */
static inline u32 find_phrase(struct packer *packer, const struct phrase *phrase)
{
	const u64 *words = phrase->words, odd = 0x9e3779b97f4a7c15;
	u64 hash = ((words[2] * odd + words[1]) * odd + words[0]) * odd;
	size_t slot = (hash ^ hash >> 29) * odd >> 49;

	for (; packer->codes[slot]; slot = (slot + 1) % PHRASE_SLOTS) {
		const u64 *known = packer->phrases[packer->codes[slot] - 1].words;

		if (known[0] == words[0] && known[1] == words[1] && known[2] == words[2])
			return packer->codes[slot];
	}
	if (packer->phrase_count < PHRASES) {
		packer->phrases[packer->phrase_count] = *phrase;
		packer->codes[slot] = ++packer->phrase_count;
	}
	return 0;
}

static inline void put_record(struct packer *packer, const u64 *record, u64 *running)
{
	u32 words = CANOPY_RECORD_WORDS(*record), code = 0;
	u8 id = CANOPY_RECORD_ID(*record);
	struct phrase phrase = { { *record & SHAPE_MASK } };
	struct buffer *bodies = &packer->columns[PACK_BODIES + id];

	if (words > 1)
		phrase.words[1] = toggle_running(id, record[1], running);
	if (words > 2)
		phrase.words[2] = record[2];
	if (words <= PHRASE_WORDS)
		code = find_phrase(packer, &phrase);
	if (code < 0x80)
		buffer_char(&packer->columns[PACK_CODES], (char)code);
	else
		buffer_varint(&packer->columns[PACK_CODES], code);
	if (code)
		return;
	buffer_varint(&packer->columns[PACK_SHAPES], phrase.words[0]);
	if (words > 1) {
		buffer_add(bodies, &phrase.words[1], CANOPY_WORD);
		buffer_add(bodies, record + 2, (size_t)(words - 2) * CANOPY_WORD);
	}
}

void packer_add(struct packer *packer, const struct slice *slice)
{
	const u64 head[] = { slice->cpu,  slice->kind,	   slice->time,		  slice->first,
			     slice->torn, slice->overhead, (u32)(slice->tid + 1), slice->words };
	u64 running = 0, time = 0;

	for (size_t i = 0; i < ARRAY_SIZE(head); i++)
		buffer_varint(&packer->columns[PACK_SLICES], head[i]);
	for (const u64 *record = slice->data; record < slice->data + slice->words;
	     record += CANOPY_RECORD_WORDS(*record)) {
		put_record(packer, record, &running);
		put_time(packer, CANOPY_RECORD_ID(*record),
			 (CANOPY_RECORD_TIME(*record) - time) & TIME_MASK);
		time = CANOPY_RECORD_TIME(*record);
	}
	packer->bytes += sizeof(*slice) + (size_t)slice->words * CANOPY_WORD;
}

size_t packer_bytes(const struct packer *packer)
{
	return packer->bytes;
}

const struct buffer *packer_finish(struct packer *packer, struct buffer *sizes)
{
	size_t count = PACK_COLUMNS;

	put_bits(packer, 0, -packer->bit_count % 8);
	while (count && !packer->columns[count - 1].size)
		count--;
	buffer_varint(sizes, count);
	for (size_t i = 0; i < count; i++)
		buffer_varint(sizes, packer->columns[i].size);
	return packer->columns;
}

/* Columns are freed, as each would otherwise keep the largest size that it ever had. */
void packer_reset(struct packer *packer)
{
	for (size_t i = 0; i < PACK_COLUMNS; i++)
		buffer_free(&packer->columns[i]);
	if (packer->phrase_count)
		memset(packer->codes, 0, sizeof(packer->codes));
	packer->bytes = packer->phrase_count = 0;
}

struct unpacker {
	struct cursor columns[PACK_COLUMNS];
	u64 bit;
	u32 phrase_count;
	struct phrase phrases[PHRASES];
};

/* The column of times' low bits. */
struct bit_reader {
	const u8 *bytes;
	u64 at, size; /* in bits */
};

static inline bool take_time(struct cursor *classes, struct bit_reader *noise, u64 *time)
{
	unsigned int class, low;
	u64 bits;

	if (unlikely(!classes->left))
		return false;
	class = cursor_u8(classes);
	if (unlikely(class < EXACT_CLASSES)) {
		*time += class;
		return true;
	}
	low = (class - EXACT_CLASSES) / 4 + 2;
	if (unlikely(class >= TIME_CLASSES || noise->at + low > noise->size))
		return false;
	memcpy(&bits, noise->bytes + noise->at / 8, sizeof(bits));
	*time += (u64)(4 + class % 4) << low | (bits >> noise->at % 8 & ((UINT64_C(1) << low) - 1));
	noise->at += low;
	return true;
}

/* Gives its length, or 0. */
static never_inline u32 take_literal(struct unpacker *unpacker, u64 *record, size_t room)
{
	u64 shape = cursor_varint(&unpacker->columns[PACK_SHAPES]);
	struct cursor *bodies = &unpacker->columns[PACK_BODIES + CANOPY_RECORD_ID(shape)];
	u32 words = CANOPY_RECORD_WORDS(shape);

	if (shape > SHAPE_MASK || !words || words > room)
		return 0;
	record[0] = shape;
	if (words > 1)
		cursor_copy(bodies, record + 1, (size_t)(words - 1) * CANOPY_WORD);
	if (words <= PHRASE_WORDS && unpacker->phrase_count < PHRASES) {
		struct phrase *phrase = &unpacker->phrases[unpacker->phrase_count++];

		*phrase = (struct phrase){ 0 };
		memcpy(phrase, record, (size_t)words * CANOPY_WORD);
	}
	return bodies->overrun ? 0 : words;
}

/*
 * The slice has room for a whole phrase wherever a record starts. What changes
 * with each record is kept in variables, which the records' stores cannot alias.
 */
static never_inline bool take_records(struct unpacker *unpacker, struct slice *slice)
{
	const struct cursor *column = &unpacker->columns[PACK_TIME_BITS];
	struct bit_reader noise = { column->at, unpacker->bit, column->left * 8 };
	u64 *record = slice->data, *end = record + slice->words, running = 0, time = 0;
	struct cursor codes = unpacker->columns[PACK_CODES];
	u32 records = 0;

	for (u32 words; record < end; record += words, records++) {
		u64 code = likely(codes.left && *codes.at < 0x80) ? cursor_u8(&codes) :
								    cursor_varint(&codes);
		const u64 *from = record;
		u64 shape, first;
		u8 id;

		if (likely(code - 1 < unpacker->phrase_count))
			from = unpacker->phrases[code - 1].words;
		else if (code || !take_literal(unpacker, record, end - record))
			return false;
		shape = from[0];
		words = CANOPY_RECORD_WORDS(shape);
		id = CANOPY_RECORD_ID(shape);
		first = words > 1 ? toggle_running(id, from[1], &running) : 0;
		if (unlikely(words > end - record ||
			     !take_time(&unpacker->columns[class_column(id)], &noise, &time)))
			return false;
		if (words > 2)
			record[2] = from[2];
		record[1] = first;
		record[0] = shape | time << CANOPY_RECORD_TIME_SHIFT;
	}
	unpacker->columns[PACK_CODES] = codes;
	unpacker->bit = noise.at;
	slice->records = records;
	return !codes.overrun;
}

static struct slice *take_slice(struct unpacker *unpacker, size_t *room)
{
	struct cursor *heads = &unpacker->columns[PACK_SLICES];
	struct slice head = { 0 }, *slice;
	size_t size;

	head.cpu = cursor_varint(heads);
	head.kind = cursor_varint(heads);
	head.time = cursor_varint(heads);
	head.first = cursor_varint(heads);
	head.torn = cursor_varint(heads);
	head.overhead = cursor_varint(heads);
	head.tid = cursor_varint(heads) - 1;
	head.words = cursor_varint(heads);
	size = sizeof(head) + (size_t)head.words * CANOPY_WORD;
	if (heads->overrun || size > *room)
		return NULL;
	*room -= size;
	slice = slice_new(head.words + PHRASE_WORDS);
	*slice = head;
	if (take_records(unpacker, slice))
		return slice;
	free(slice);
	return NULL;
}

static bool find_columns(struct unpacker *unpacker, struct cursor body)
{
	u64 count = cursor_varint(&body);
	struct cursor sizes = body;

	for (u64 i = 0; i < count && !body.overrun; i++)
		cursor_varint(&body);
	memset(unpacker->columns, 0, sizeof(unpacker->columns));
	for (size_t i = 0; i < min_of(count, PACK_COLUMNS); i++) {
		size_t size = cursor_varint(&sizes);

		unpacker->columns[i] = cursor_over(cursor_take(&body, size), size);
	}
	return !body.overrun;
}

struct error *unpack_slices(struct trace *trace, const void *body, size_t size)
{
	autofree struct unpacker *unpacker = xmalloc(sizeof(*unpacker));
	size_t room = BLOCK_MAX_SIZE;

	unpacker->bit = unpacker->phrase_count = 0;
	if (!find_columns(unpacker, cursor_over(body, size)))
		return error_new("its columns are larger than it is");
	while (unpacker->columns[PACK_SLICES].left) {
		struct slice *slice = take_slice(unpacker, &room);

		if (!slice)
			return error_new("its columns do not agree");
		feed_sound_slice(trace, slice);
	}
	return NULL;
}
