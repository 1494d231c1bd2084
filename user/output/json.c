// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/json.h"

#include "base/escape.h"
#include "output/cell.h"

static void write_histogram(struct buffer *out, const struct column *column,
			    const struct histogram *histogram)
{
	const char *suffix = column->unit == COLUMN_DURATION ? "_ns" : "";
	struct octaves octaves = octaves_of(histogram);
	const char *comma = "";

	buffer_char(out, '[');
	for (unsigned int i = octaves.first; i < octaves.end; i++) {
		if (!octaves.counts[i])
			continue;
		buffer_format(
			out,
			"%s{\"low%s\":%" PRIu64 ",\"high%s\":%" PRIu64 ",\"count\":%" PRIu64 "}",
			comma, suffix, octave_low(i), suffix, octave_high(i), octaves.counts[i]);
		comma = ",";
	}
	buffer_char(out, ']');
}

static void write_cell(struct sink *out, const struct column *column, const struct cell *cell)
{
	if (!cell->known)
		buffer_text(&out->buffer, "null");
	else if (column->type == COLUMN_TEXT)
		escape_json(&out->buffer, cell->text, strlen(cell->text));
	else if (column->type == COLUMN_HISTOGRAM)
		write_histogram(&out->buffer, column, cell->histogram);
	else if (column->type == COLUMN_TABLE)
		json_write_table(out, cell->table);
	else
		cell_write_exact(&out->buffer, column->type, cell);
}

/* The length of the objects' names, with their dots, that two keys share. */
static size_t shared_path(const char *a, const char *b)
{
	size_t length = 0;

	for (size_t i = 0; a[i] && a[i] == b[i]; i++)
		if (a[i] == '.')
			length = i + 1;
	return length;
}

static void close_objects(struct buffer *out, const char *key)
{
	for (; (key = strchr(key, '.')); key++)
		buffer_char(out, '}');
}

static void open_objects(struct buffer *out, const char *key)
{
	for (;; key++) {
		size_t length = strcspn(key, ".");

		escape_json(out, key, length);
		buffer_char(out, ':');
		key += length;
		if (!*key)
			return;
		buffer_char(out, '{');
	}
}

/* Writes a row's members. @comma says that others came before, and is returned updated. */
static bool write_members(struct sink *out, const struct table *table, size_t row, bool comma)
{
	const struct cell *cells = table_row(table, row);
	const char *previous = "";

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		size_t shared = shared_path(previous, column->key);

		if (column->flags & COLUMN_SHOWN_ONLY ||
		    (column->flags & COLUMN_SPARSE && !cells[i].known))
			continue;
		close_objects(&out->buffer, previous + shared);
		if (comma)
			buffer_char(&out->buffer, ',');
		open_objects(&out->buffer, column->key + shared);
		write_cell(out, column, &cells[i]);
		previous = column->key;
		comma = true;
	}
	close_objects(&out->buffer, previous);
	return comma;
}

void json_write_table(struct sink *out, const struct table *table)
{
	buffer_char(&out->buffer, '[');
	for (size_t row = 0; row < table_rows(table); row++) {
		buffer_text(&out->buffer, row ? ",{" : "{");
		write_members(out, table, row, false);
		buffer_char(&out->buffer, '}');
		sink_drain(out);
	}
	buffer_char(&out->buffer, ']');
}

void json_write_report(struct sink *out, const struct report *report)
{
	const struct report_window *window = &report->window;
	struct buffer *text = &out->buffer;
	bool comma = window->known;

	buffer_char(text, '{');
	if (window->known)
		buffer_format(text,
			      "\"window\":{\"start_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64
			      ",\"duration_ns\":%" PRIu64 ",\"events\":%" PRIu64
			      ",\"lost\":%" PRIu64 ",\"gap_ns\":%" PRIu64 "}",
			      window->start_ns, window->end_ns, window->end_ns - window->start_ns,
			      window->events, window->lost, window->gap_ns);
	if (report->facts)
		comma = write_members(out, report->facts, 0, comma);
	buffer_text(text, comma ? ",\"notes\":[" : "\"notes\":[");
	vec_for_each(note, &report->notes) {
		if (note != report->notes.items)
			buffer_char(text, ',');
		escape_json(text, *note, strlen(*note));
	}
	buffer_char(text, ']');
	vec_for_each(table, &report->tables) {
		if ((*table)->flags & TABLE_SHOWN_ONLY)
			continue;
		buffer_char(text, ',');
		escape_json(text, (*table)->name, strlen((*table)->name));
		buffer_char(text, ':');
		json_write_table(out, *table);
	}
	buffer_text(text, "}\n");
}
