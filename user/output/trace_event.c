// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/trace_event.h"

#include "base/escape.h"

static void add_string(struct buffer *out, const char *key, const char *text)
{
	buffer_format(out, "\"%s\":", key);
	escape_json(out, text, strlen(text));
}

/* The format counts in microseconds. */
static void add_time(struct buffer *out, const char *key, u64 ns)
{
	buffer_format(out, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / 1000, ns % 1000);
}

static struct buffer *open_event(struct timeline *timeline, char phase, struct timeline_track track,
				 const char *name)
{
	struct trace_event_writer *writer =
		container_of(timeline, struct trace_event_writer, timeline);
	struct buffer *out = &writer->out->buffer;

	sink_drain(writer->out);
	buffer_format(out, "%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,", writer->count++ ? "," : "",
		      phase, track.group, track.number);
	add_string(out, "name", name);
	return out;
}

static void add_name(struct timeline *timeline, const char *what, struct timeline_track track,
		     const char *name)
{
	struct buffer *out = open_event(timeline, 'M', track, what);

	buffer_text(out, ",\"args\":{");
	add_string(out, "name", name);
	buffer_text(out, "}}");
}

static void name_group(struct timeline *timeline, u32 group, const char *name)
{
	add_name(timeline, "process_name", (struct timeline_track){ group, group }, name);
}

static void name_track(struct timeline *timeline, struct timeline_track track, const char *name)
{
	add_name(timeline, "thread_name", track, name);
}

static struct buffer *open_item(struct timeline *timeline, char phase,
				const struct timeline_item *item, u64 ns)
{
	struct buffer *out = open_event(timeline, phase, item->track, item->name);

	buffer_char(out, ',');
	add_string(out, "cat", item->category);
	add_time(out, "ts", ns);
	return out;
}

static void add_item(struct timeline *timeline, const struct timeline_item *item)
{
	static const char phases[] = {
		[TIMELINE_INSTANT] = 'i', [TIMELINE_SLICE] = 'X', [TIMELINE_OVERLAP] = 'b'
	};
	u64 id = container_of(timeline, struct trace_event_writer, timeline)->count;
	struct buffer *out = open_item(timeline, phases[item->shape], item, item->start_ns);
	bool first = true;

	if (item->shape == TIMELINE_SLICE)
		add_time(out, "dur", item->duration_ns);
	if (item->shape == TIMELINE_OVERLAP)
		buffer_format(out, ",\"id2\":{\"local\":\"%#" PRIx64 "\"}", id);
	buffer_text(out, ",\"args\":{");
	for (size_t i = 0; i < TIMELINE_DETAILS; i++) {
		if (!item->details[i].value)
			continue;
		buffer_text(out, first ? "" : ",");
		add_string(out, item->details[i].key, item->details[i].value);
		first = false;
	}
	buffer_text(out, "}}");
	if (item->shape == TIMELINE_OVERLAP)
		buffer_format(open_item(timeline, 'e', item, item->start_ns + item->duration_ns),
			      ",\"id2\":{\"local\":\"%#" PRIx64 "\"}}", id);
}

void trace_event_start(struct trace_event_writer *writer, struct sink *out)
{
	*writer = (struct trace_event_writer){ { name_group, name_track, add_item }, out };
	buffer_text(&out->buffer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
}

void trace_event_finish(struct trace_event_writer *writer)
{
	buffer_text(&writer->out->buffer, "\n]}\n");
}
