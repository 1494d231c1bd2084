/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * This program's events and table entries as data, for code that treats every
 * field alike: text, JSON, SQL, CTF and the manual.
 */
#ifndef TRACE_LAYOUT_H
#define TRACE_LAYOUT_H

#include <canopy/tables.h>

#include "trace/event.h"

#define LAYOUT_MAX_TAILS 8
#define LAYOUT_IDS 256

struct field {
	const char *name;
	const char *doc;
	u16 offset, bits; /* in bits; for a tail, those of its size */
	u8 meaning; /* enum canopy_meaning */
	u8 flags; /* CANOPY_ROW_SIGNED, _ARRAY or _TAIL */
	u8 element_size; /* of an array */
	u8 tail; /* a tail's index */
};

struct layout {
	const char *name;
	const char *doc;
	const struct field *fields; /* without the reserved ones */
	u16 count;
	u16 size; /* of the struct, in bytes */
	u16 group; /* an event's CANOPY_GROUP_* */
	u8 id;
	u8 tails;
	u16 tail_size_at[LAYOUT_MAX_TAILS]; /* byte offsets */
};

/* NULL for an id that is not in use. Ids are below LAYOUT_IDS. */
const struct layout *event_layout(unsigned int id);
const struct layout *table_layout(unsigned int id);

/* The event or table of that name, or NULL. */
const struct layout *layout_named(const char *name, bool table);
const struct field *layout_field(const struct layout *layout, const char *name);

/* Declares @field. */
#define layout_for_each(field_, layout)                       \
	for (const struct field *(field_) = (layout)->fields; \
	     (field_) < (layout)->fields + (layout)->count; (field_)++)

static inline bool field_is_number(const struct field *field)
{
	return !(field->flags & (CANOPY_ROW_ARRAY | CANOPY_ROW_TAIL));
}

/* Extends the sign of a signed field. @data is a whole struct. */
static inline u64 field_number(const struct field *field, const void *data)
{
	u64 word;

	memcpy(&word, (const char *)data + (size_t)field->offset / 64 * 8, sizeof(word));
	word <<= 64 - field->offset % 64 - field->bits;
	if (field->flags & CANOPY_ROW_SIGNED)
		return (u64)((s64)word >> (64 - field->bits));
	return word >> (64 - field->bits);
}

static inline size_t whole_words(size_t bytes)
{
	return (bytes + 7) & ~(size_t)7;
}

static inline u16 layout_tail_size(const struct layout *layout, const void *data, unsigned int tail)
{
	u16 size;

	memcpy(&size, (const char *)data + layout->tail_size_at[tail], sizeof(size));
	return size;
}

/* An array or a tail. Text in an array stops before its NUL. */
struct tail field_bytes(const struct layout *layout, const struct field *field, const void *data);

/* The native schema, as it is stored: @size bytes of rows. */
const struct canopy_schema_row *layout_rows(size_t *size);

#endif
