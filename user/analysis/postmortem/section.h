/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of a post-mortem. Each follows the events that it needs and adds its tables. */
#ifndef ANALYSIS_POSTMORTEM_SECTION_H
#define ANALYSIS_POSTMORTEM_SECTION_H

#include "analysis/analysis.h"
#include "trace/crash.h"

/* What the sections share while they report. */
struct scene {
	struct report *report;
	const struct trace *trace;
	const struct names *names;
	u64 end_ns;
	u32 groups; /* that were on at the end */
	size_t top;
	u32 crash_cpu; /* or CRASH_NO_CPU */
};

struct section {
	/* A section that needs no events has only report(). */
	void *(*start)(const struct analysis_setup *setup);
	void (*feed)(void *state, const struct event *event);
	void (*report)(void *state, struct scene *scene);
	void (*free)(void *state);
};

extern const struct section messages_section, cpus_section, inflight_section, blocked_section,
	marks_section, events_section;

static inline u64 scene_age(const struct scene *scene, u64 ts_ns)
{
	return scene->end_ns - min_of(ts_ns, scene->end_ns);
}

static inline size_t scene_rows(const struct scene *scene, size_t on_a_screen)
{
	return scene->top ? scene->top : on_a_screen;
}

/* These fill the columns below. NO_TID, and a time of 0, are unknown. */
void scene_put_task(const struct scene *scene, struct table *table, u32 tid, u64 ts_ns);
void scene_put_since(const struct scene *scene, struct table *table, u64 since_ns, bool or_earlier);

#define SCENE_TASK_COLUMNS(prefix, title)                     \
	{ prefix "tid", "tid", COLUMN_ID, COLUMN_DATA_ONLY }, \
	{                                                     \
		prefix "task", title, COLUMN_TEXT             \
	}

#define SCENE_SINCE_COLUMNS(key)                                           \
	{ key, "for", COLUMN_DURATION, COLUMN_DATA_ONLY },                 \
		{ "at_least", "at least", COLUMN_BOOL, COLUMN_DATA_ONLY }, \
	{                                                                  \
		"for", "for", COLUMN_TEXT, COLUMN_SHOWN_ONLY               \
	}

/* The last @room of a series, in slots that their owner sizes. */
struct latest {
	size_t room;
	size_t seen;
};

static inline size_t latest_add(struct latest *latest)
{
	return latest->seen++ % latest->room;
}

static inline size_t latest_count(const struct latest *latest)
{
	return min_of(latest->seen, latest->room);
}

/* The slot of the @index-th that is still held, oldest first. */
static inline size_t latest_slot(const struct latest *latest, size_t index)
{
	return (latest->seen - latest_count(latest) + index) % latest->room;
}

#endif
