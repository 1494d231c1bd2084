/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Rearranges slices into columns that compress well, and back, bit for bit. It
 * needs no schema, so events and fields that this program does not know pass
 * through. docs/formats.md describes the columns.
 */
#ifndef TRACE_PACK_H
#define TRACE_PACK_H

#include "trace/feed.h"

enum pack_column {
	PACK_SLICES,
	PACK_CODES,
	PACK_SHAPES,
	PACK_TIME_CLASSES, /* three: of switches, of wake-ups and of the rest */
	PACK_TIME_BITS = PACK_TIME_CLASSES + 3,
	PACK_BODIES, /* one for each id */
	PACK_COLUMNS = PACK_BODIES + 256,
};

struct packer;

struct packer *packer_new(void);
void packer_free(struct packer *packer);

/* The slice's records are sound, as they are once fed. */
void packer_add(struct packer *packer, const struct slice *slice);

/* What the slices added so far took in memory. */
size_t packer_bytes(const struct packer *packer);

/* A block's body is *@sizes and then the PACK_COLUMNS buffers returned. */
const struct buffer *packer_finish(struct packer *packer, struct buffer *sizes);
void packer_reset(struct packer *packer);

/* Feeds the slices of a block's body, after which a word more must be readable. */
must_check struct error *unpack_slices(struct trace *trace, const void *body, size_t size);

#endif
