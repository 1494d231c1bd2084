/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The framing of a recording, which docs/formats.md describes for users: a
 * header, then checksummed blocks of items (items.h) or of events (pack.h).
 */
#ifndef TRACE_FORMAT_H
#define TRACE_FORMAT_H

#include <xxhash.h>

#include "base/compiler.h"

#define RECORDING_MAGIC "\211CANOPY\n"
#define RECORDING_MAGIC_SIZE 8

/* Raised only by a change that an older reader would misread. */
#define RECORDING_VERSION 1

/* Of a block's body, stored or unpacked. */
#define BLOCK_MAX_SIZE ((size_t)128 << 20)

struct recording_header {
	char magic[RECORDING_MAGIC_SIZE];
	u32 version;
	u32 size; /* of this header: the first block starts there */
};

enum block_type {
	BLOCK_ITEMS = 1,
	BLOCK_EVENTS,
	BLOCK_END, /* items too; its @reached_ns ends the window */
};

#define BLOCK_ZSTD 1
#define BLOCK_ESSENTIAL 2 /* a reader that does not know the type must give up */
#define BLOCK_AHEAD 4 /* it rests on no other, so a reader that can seek takes it first */

struct block_header {
	u8 type; /* enum block_type */
	u8 flags; /* BLOCK_* */
	u16 reserved;
	u32 serial; /* from 0 */
	u32 stored_size; /* of the body that follows */
	u32 size; /* of the body, uncompressed */
	u64 reached_ns; /* with this block, every earlier event has been written; 0: no news */
	u32 body_check; /* of the stored bytes */
	u32 header_check; /* of the bytes before it */
};

static inline u32 block_check(const void *bytes, size_t size)
{
	return (u32)XXH64(bytes, size, 0);
}

static inline u32 block_header_check(const struct block_header *header)
{
	return block_check(header, offsetof(struct block_header, header_check));
}

#endif
