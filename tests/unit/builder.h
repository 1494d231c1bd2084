/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Plants events and table entries, and gives them back as a real trace or a
 * recording. Times are nanoseconds, above 0, and in order within each ring.
 *
 *	struct builder *b = builder_new(2);
 *
 *	builder_task(b, 10, 10, "cat");
 *	PLANT(b, 1000, 0, sched_switch, switch, .prev_tid = 0, .next_tid = 10);
 *	trace = builder_trace(b);
 *
 * Unless told otherwise, every group is on throughout, and the window runs from
 * the first event to the last. A failure here aborts.
 */
#ifndef UNIT_BUILDER_H
#define UNIT_BUILDER_H

#include "trace/names.h"
#include "trace/trace.h"

struct builder;

struct builder *builder_new(u32 cpus);
void builder_window(struct builder *builder, u64 start_ns, u64 end_ns);

/* @tails has one for each that the layout declares, or is NULL. The ring follows the group. */
void builder_event(struct builder *builder, u64 ts_ns, u16 cpu, u8 id, const void *data,
		   const struct tail *tails);

#define PLANT(builder, ts_ns, cpu, event, layout, ...)           \
	builder_event(builder, ts_ns, cpu, CANOPY_EVENT_##event, \
		      &(struct canopy_##layout){ __VA_ARGS__ }, NULL)

/* For an event whose one tail is text. */
#define PLANT_TEXT(builder, ts_ns, cpu, event, layout, string, ...) \
	builder_event(builder, ts_ns, cpu, CANOPY_EVENT_##event,    \
		      &(struct canopy_##layout){ __VA_ARGS__ },     \
		      &(struct tail){ string, strlen(string) })

/* Loses @count events: the gap runs from the ring's last event to its next. */
void builder_lose(struct builder *builder, u16 cpu, enum canopy_ring_kind ring, u64 count);

/* @died_ns is 0 for the living. A capture entry replaces the default one. */
void builder_entry(struct builder *builder, enum canopy_table_id table, u64 born_ns, u64 died_ns,
		   const void *entry);

#define PLANT_ENTRY(builder, born_ns, died_ns, table, ...)             \
	builder_entry(builder, CANOPY_TABLE_##table, born_ns, died_ns, \
		      &(struct canopy_##table##_entry){ __VA_ARGS__ })

/* A task that lives throughout. */
void builder_task(struct builder *builder, u32 tid, u32 pid, const char *comm);

/* Adds an activity or inflight entry to a snapshot. */
void builder_snapshot(struct builder *builder, enum canopy_table_id table, enum snapshot_time when,
		      u64 born_ns, const void *entry);

void builder_symbols(struct builder *builder, u32 kind, const void *bytes, size_t size);

/* Both use up the builder. The trace can be rewound, and takes notes and a command. */
struct trace *builder_trace(struct builder *builder);
void builder_save(struct builder *builder, const char *path);

#endif
