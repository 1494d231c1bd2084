/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that a recording holds besides events, as items: a type, a size and a
 * body. A reader skips types that it does not know, and what follows the part
 * of a body that it knows. docs/formats.md lists the bodies.
 */
#ifndef TRACE_ITEMS_H
#define TRACE_ITEMS_H

#include "trace/feed.h"

enum item_type {
	ITEM_HOST = 1,
	ITEM_SCHEMA,
	ITEM_WINDOW,
	ITEM_REACH,
	ITEM_OOPS,
	ITEM_ENTRY,
	ITEM_SNAPSHOT,
	ITEM_COUNTS,
	ITEM_COMMAND,
	ITEM_NOTE,
	ITEM_SYMBOLS,
};

/* The host, schema, oops and rings, with a window that leaves out what is before @from_ns. */
void items_add_opening(struct buffer *out, const struct trace *trace, u64 from_ns);
void items_add_annotations(struct buffer *out, const struct trace *trace);
void items_add_counts(struct buffer *out, const struct feed_counts *counts);
void items_add_entry(struct buffer *out, u32 table, const void *slot, size_t size);
void items_add_snapshot(struct buffer *out, u32 table, enum snapshot_time when, u64 taken_ns,
			const void *slots, size_t size, size_t count);
void items_add_symbols(struct buffer *out, u32 kind, const void *bytes, size_t size);

/* The size of the whole items that first reach @enough bytes, or of all. */
size_t items_prefix(const void *items, size_t size, size_t enough);

must_check struct error *items_feed(struct trace *trace, const void *items, size_t size);

#endif
