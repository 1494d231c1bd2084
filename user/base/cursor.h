/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one way to read untrusted little-endian bytes. A read past the end gives
 * zero or NULL and sets @overrun, which stays set: check it once, after a run
 * of reads and before using what they gave.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <string.h>

#include "base/compiler.h"

struct cursor {
	const u8 *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .left = size };
}

static inline const void *cursor_take(struct cursor *cursor, size_t size)
{
	const u8 *start = cursor->at;

	if (unlikely(size > cursor->left)) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	if (size)
		cursor->at += size;
	cursor->left -= size;
	return start;
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = cursor_take(cursor, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

#define CURSOR_INTEGER(type)                                    \
	static inline type cursor_##type(struct cursor *cursor) \
	{                                                       \
		type value;                                     \
		cursor_copy(cursor, &value, sizeof(value));     \
		return value;                                   \
	}

CURSOR_INTEGER(u8)
CURSOR_INTEGER(u16)
CURSOR_INTEGER(u32)
CURSOR_INTEGER(u64)

/* Unsigned LEB128. */
static inline u64 cursor_varint(struct cursor *cursor)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		u8 byte = cursor_u8(cursor);

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->overrun = true;
	return 0;
}

/* A string ended by a NUL; "" after an overrun. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
	const char *text = cursor_take(cursor, length + 1);

	return text ? text : "";
}

#endif
