// SPDX-License-Identifier: GPL-2.0-or-later
/* The last kernel messages and the last marks. */
#include <fnmatch.h>

#include "analysis/missed_messages.h"
#include "analysis/postmortem/section.h"
#include "base/units.h"

#define MESSAGES_KEPT 256
#define MESSAGES_SHOWN 8
#define MARKS_KEPT 32
#define MARKS_SHOWN 3
#define FRAMES_SHOWN 12

/* A slow serial console takes this long over a panic. */
#define FAULT_PRINTS_NS (10 * NS_PER_S)

#define CALL_TRACE "Call Trace:"
#define MODULES "Modules linked in:"

struct line {
	u64 ts_ns;
	u32 tid;
	u16 cpu;
	struct buffer text;
};

struct lines {
	u8 event;
	struct latest latest;
	struct line slots[];
};

/* The lines of an oops or a panic that only a debugger's user needs. */
static const char *const details[] = {
	"R[A-Z0-9][A-Z0-9]: [0-9a-f]* R[A-Z0-9][A-Z0-9]: *",
	"RSP: *",
	" ORIG_RAX: *",
	"RIP: 00[23]3:*",
	"[CF]S:  *",
	"[CD]R[0-9]: *",
	"PKRU: *",
	"Code: *",
	"PGD *",
	"#PF: *",
	"CPU: * Comm: *",
	"Tainted: *",
	"Hardware name: *",
	"Modules linked in:*",
	"Kernel Offset: *",
	"---\\[ end *",
	"-*\\[ cut here ]-*",
	" <*>",
	" \\? *",
};

/* The first line of a fault. A WARNING is not one: the kernel carries on. */
static const char *const faults[] = {
	"BUG: *",
	"kernel BUG at *",
	"*general protection fault*\\[#*",
	"Kernel panic - not syncing: *",
};

/* Lines that follow the first, and say less. */
static const char *const sequels[] = {
	"*: [0-9a-f][0-9a-f][0-9a-f][0-9a-f] \\[#*",
	"Kernel panic - not syncing: Fatal exception*",
};

static bool matches(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!fnmatch(patterns[i], text, 0))
			return true;
	return false;
}

static struct lines *lines_new(u8 event, size_t room)
{
	struct lines *lines = xcalloc(1, sizeof(*lines) + room * sizeof(struct line));

	lines->event = event;
	lines->latest.room = room;
	return lines;
}

static void lines_feed(void *state, const struct event *event)
{
	struct lines *lines = state;
	struct line *line;
	struct tail text;

	if (event->id != lines->event)
		return;
	text = event_tail(event, 0);
	line = &lines->slots[latest_add(&lines->latest)];
	line->ts_ns = event->ts_ns;
	line->tid = event->text->tid;
	line->cpu = event->cpu;
	line->text.size = 0;
	buffer_add(&line->text, text.bytes, text.size);
	buffer_string(&line->text);
}

static void lines_free(void *state)
{
	struct lines *lines = state;

	for (size_t i = 0; i < lines->latest.room; i++)
		buffer_free(&lines->slots[i].text);
	free(lines);
}

static const struct line *line_at(const struct lines *lines, size_t index)
{
	return &lines->slots[latest_slot(&lines->latest, index)];
}

static void list_all(const struct lines *lines, const struct scene *scene, const char *name)
{
	static const struct column columns[] = {
		{ "ts_ns", "time", COLUMN_TIME }, { "age_ns", "age", COLUMN_DURATION },
		{ "cpu", "cpu", COLUMN_ID },	  SCENE_TASK_COLUMNS("", "task"),
		{ "text", "text", COLUMN_TEXT },  { 0 },
	};
	struct table *table = report_table(scene->report, name, NULL, columns);

	table->flags |= TABLE_DATA_ONLY;
	for (size_t i = 0; i < latest_count(&lines->latest); i++) {
		const struct line *line = line_at(lines, i);

		table_u64(table, line->ts_ns);
		table_u64(table, scene_age(scene, line->ts_ns));
		table_s64(table, line->cpu);
		scene_put_task(scene, table, line->tid ? line->tid : NO_TID, line->ts_ns);
		table_text(table, line->text.bytes);
	}
}

/* A message as people see it: a call trace is folded into its first line. */
struct row {
	const struct line *line;
	struct buffer frames;
	size_t frame_count;
};

struct digest {
	VEC(struct row) rows;
};

/* The call trace that @cpu is in the middle of printing, if any. */
static struct row *open_trace(struct digest *digest, u16 cpu)
{
	for (size_t i = digest->rows.count; i--;) {
		struct row *row = &digest->rows.items[i];

		if (row->line->cpu == cpu && strncmp(row->line->text.bytes, "RIP: ", 5) != 0)
			return strcmp(row->line->text.bytes, CALL_TRACE) != 0 ? NULL : row;
	}
	return NULL;
}

static void add_frame(struct row *row, const char *text)
{
	static const char *const printers[] = { "dump_stack*", "show_stack+*", "vpanic+*" };

	if (matches(text, printers, ARRAY_SIZE(printers)) || ++row->frame_count > FRAMES_SHOWN + 1)
		return;
	buffer_text(&row->frames, row->frames.size ? " < " : "");
	if (row->frame_count > FRAMES_SHOWN)
		buffer_text(&row->frames, "...");
	else
		buffer_add(&row->frames, text, strcspn(text, "+"));
}

/* An oops ends by showing its place once more. */
static bool repeats(const struct digest *digest, const char *text)
{
	vec_for_each(row, &digest->rows)
		if (!strncmp(text, "RIP: ", 5) && !strcmp(row->line->text.bytes, text) &&
		    vec_last(&digest->rows) - row < 3)
			return true;
	return false;
}

static void digest_line(struct digest *digest, const struct line *line)
{
	const char *text = line->text.bytes;
	struct row *trace = open_trace(digest, line->cpu);

	if (!*text || matches(text, details, ARRAY_SIZE(details)) || repeats(digest, text))
		return;
	if (trace && !fnmatch(" *+0x*/0x*", text, 0))
		add_frame(trace, text + 1);
	else if (trace && !fnmatch("RIP: 0010:*+0x*", text, 0))
		add_frame(trace, text + strlen("RIP: 0010:"));
	else
		vec_push(&digest->rows, { line });
}

static void show_messages(const struct lines *lines, const struct scene *scene)
{
	static const struct column columns[] = {
		{ "age_ns", "age", COLUMN_DURATION },
		{ "cpu", "cpu", COLUMN_ID },
		{ "text", "message", COLUMN_TEXT },
		{ "frames", "frames", COLUMN_TEXT, COLUMN_BELOW },
		{ 0 },
	};
	struct table *table =
		report_table(scene->report, "last_messages", "Last kernel messages", columns);
	struct digest digest = { 0 };
	size_t left;

	table->flags |= TABLE_SHOWN_ONLY;
	table->if_empty = scene->groups & CANOPY_GROUP_LOG ? "none in this history" : NULL;
	for (size_t i = 0; i < latest_count(&lines->latest); i++)
		digest_line(&digest, line_at(lines, i));
	left = digest.rows.count;
	vec_for_each(row, &digest.rows) {
		if (left-- <= scene_rows(scene, MESSAGES_SHOWN)) {
			table_u64(table, scene_age(scene, row->line->ts_ns));
			table_s64(table, row->line->cpu);
			table_text(table, row->line->text.bytes);
			table_text(table, buffer_string(&row->frames));
		}
		buffer_free(&row->frames);
	}
	vec_free(&digest.rows);
}

/*
 * The last line that opens a fault. An oops goes to kdump with no word of panic,
 * and a panic that follows one says only "Fatal exception".
 */
static const struct line *find_fault(const struct lines *lines)
{
	const struct line *vague = NULL;

	for (size_t i = latest_count(&lines->latest); i--;) {
		const struct line *line = line_at(lines, i);
		const char *text = line->text.bytes;

		if (vague && vague->ts_ns - line->ts_ns > FAULT_PRINTS_NS)
			break;
		if (vague && line->cpu != vague->cpu)
			continue;
		if (matches(text, sequels, ARRAY_SIZE(sequels)) &&
		    !strstr(text, "protection fault"))
			vague = line;
		else if (matches(text, faults, ARRAY_SIZE(faults)))
			return line;
	}
	return vague;
}

/* A kernel that ran on after a fault did not die of it. */
static void add_cause(const struct lines *lines, struct scene *scene)
{
	static const struct column columns[] = {
		{ "cpu", "Fault on CPU", COLUMN_ID },
		{ "text", "cause", COLUMN_TEXT, COLUMN_BELOW },
		{ 0 },
	};
	enum trace_origin origin = trace_info(scene->trace)->origin;
	const struct line *fault = find_fault(lines);
	struct table *table;

	if (origin != TRACE_DUMP && origin != TRACE_OOPS)
		return;
	if (fault && scene_age(scene, fault->ts_ns) > FAULT_PRINTS_NS)
		fault = NULL;
	table_text(report_fact(scene->report, "cause", NULL, COLUMN_TEXT),
		   fault ? fault->text.bytes : NULL);
	if (!fault && origin == TRACE_DUMP && (scene->groups & CANOPY_GROUP_LOG))
		report_note(
			scene->report,
			"No fault is among the messages. If this was no hang, 'makedumpfile --dump-dmesg' gets the kernel's own log from the dump.");
	if (!fault)
		return;
	scene->crash_cpu = fault->cpu;
	table = report_table(scene->report, "shown_cause", NULL, columns);
	table->flags |= TABLE_SHOWN_ONLY | TABLE_CARDS;
	table_s64(table, fault->cpu);
	table_text(table, fault->text.bytes);
}

/* The list of modules that @cpu is in the middle of printing, if any. */
static struct line *open_modules(struct lines *lines, u16 cpu)
{
	for (size_t i = latest_count(&lines->latest); i--;) {
		struct line *line = &lines->slots[latest_slot(&lines->latest, i)];

		if (line->cpu == cpu)
			return strncmp(line->text.bytes, MODULES, strlen(MODULES)) ? NULL : line;
	}
	return NULL;
}

/* An oops prints each module on its own. As lines, hundreds would push the fault out. */
static void messages_feed(void *state, const struct event *event)
{
	struct line *modules = NULL;
	struct tail text;

	notice_missed_messages(event);
	if (event->id != CANOPY_EVENT_log)
		return;
	text = event_tail(event, 0);
	if (text.size && !memcmp(text.bytes, " ", 1))
		modules = open_modules(state, event->cpu);
	if (!modules) {
		lines_feed(state, event);
		return;
	}
	buffer_add(&modules->text, text.bytes, text.size);
	buffer_string(&modules->text);
}

static void *messages_start(const struct analysis_setup *setup)
{
	return lines_new(CANOPY_EVENT_log, MESSAGES_KEPT);
}

static void messages_report(void *state, struct scene *scene)
{
	if (!(scene->groups & CANOPY_GROUP_LOG))
		report_note(scene->report,
			    "The log group was off, so the last kernel messages are not here%s.",
			    trace_info(scene->trace)->origin == TRACE_DUMP ?
				    ": 'makedumpfile --dump-dmesg' gets them from the dump" :
				    "");
	add_cause(state, scene);
	list_all(state, scene, "messages");
	show_messages(state, scene);
}

const struct section messages_section = { messages_start, messages_feed, messages_report,
					  lines_free };

static void *marks_start(const struct analysis_setup *setup)
{
	return lines_new(CANOPY_EVENT_mark, MARKS_KEPT);
}

static void marks_report(void *state, struct scene *scene)
{
	static const struct column columns[] = {
		{ "age_ns", "age", COLUMN_DURATION },
		SCENE_TASK_COLUMNS("", "task"),
		{ "text", "mark", COLUMN_TEXT },
		{ 0 },
	};
	const struct lines *lines = state;
	size_t count = latest_count(&lines->latest);
	struct table *table;

	list_all(lines, scene, "marks");
	table = report_table(scene->report, "last_marks", "Last marks", columns);
	table->flags |= TABLE_SHOWN_ONLY;
	for (size_t i = count - min_of(count, scene_rows(scene, MARKS_SHOWN)); i < count; i++) {
		const struct line *line = line_at(lines, i);

		table_u64(table, scene_age(scene, line->ts_ns));
		scene_put_task(scene, table, line->tid, line->ts_ns);
		table_text(table, line->text.bytes);
	}
}

const struct section marks_section = { marks_start, lines_feed, marks_report, lines_free };
