// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/csv.h"

#include "base/escape.h"
#include "output/cell.h"

static bool is_written(const struct column *column)
{
	return !(column->flags & COLUMN_SHOWN_ONLY) && column->type != COLUMN_HISTOGRAM &&
	       column->type != COLUMN_TABLE;
}

/* Every field is followed by a comma, and the line's last becomes its end. */
static void end_line(struct sink *out, size_t start)
{
	out->buffer.size -= out->buffer.size > start;
	buffer_char(&out->buffer, '\n');
	sink_drain(out);
}

static void write_keys(struct buffer *out, const struct table *table, const char *parent)
{
	vec_for_each(column, &table->columns) {
		autofree char *key = xformat("%s%s%s", parent, *parent ? "." : "", column->key);

		if (!is_written(column))
			continue;
		escape_csv(out, key, strlen(key));
		buffer_char(out, ',');
	}
}

/* NULL @cells leaves the fields empty. */
static void write_cells(struct buffer *out, const struct table *table, const struct cell *cells)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];

		if (!is_written(column))
			continue;
		if (cells && cells[i].known && column->type == COLUMN_TEXT)
			escape_csv(out, cells[i].text, strlen(cells[i].text));
		else if (cells && cells[i].known)
			cell_write_exact(out, column->type, &cells[i]);
		buffer_char(out, ',');
	}
}

/* Any table in the first column that holds tables, and that column's place. */
static const struct table *find_inner(const struct table *table, size_t *at)
{
	for (*at = 0; *at < table->columns.count; ++*at) {
		const struct column *column = &table->columns.items[*at];

		if (column->type != COLUMN_TABLE || column->flags & COLUMN_SHOWN_ONLY)
			continue;
		for (size_t row = 0; row < table_rows(table); row++)
			if (table_row(table, row)[*at].known)
				return table_row(table, row)[*at].table;
	}
	return NULL;
}

void csv_write_table(struct sink *out, const struct table *table,
		     const struct report_window *window, bool headings)
{
	size_t at, start = out->buffer.size;
	const struct table *shape = find_inner(table, &at);

	if (headings) {
		if (window)
			buffer_text(&out->buffer, "window.start_ns,window.end_ns,window.lost,");
		write_keys(&out->buffer, table, "");
		if (shape)
			write_keys(&out->buffer, shape, table->columns.items[at].key);
		end_line(out, start);
	}
	for (size_t row = 0; row < table_rows(table); row++) {
		const struct cell *cells = table_row(table, row);
		size_t inner = shape && cells[at].known ? table_rows(cells[at].table) : 0;

		for (size_t line = 0; line < max_of(inner, 1); line++) {
			start = out->buffer.size;
			if (window)
				buffer_format(&out->buffer, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
					      window->start_ns, window->end_ns, window->lost);
			write_cells(&out->buffer, table, cells);
			if (inner)
				write_cells(&out->buffer, cells[at].table,
					    table_row(cells[at].table, line));
			else if (shape)
				write_cells(&out->buffer, shape, NULL);
			end_line(out, start);
		}
	}
}
