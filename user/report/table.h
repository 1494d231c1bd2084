/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A result in rows and typed columns, which every output can render. Declare
 * the columns, then put cells from left to right: a row ends when it is full.
 * A table keeps its own copy of all that it is given.
 *
 *	static const struct column columns[] = {
 *		{ "device", "device", COLUMN_TEXT },
 *		{ "queue.p50_ns", "p50", COLUMN_DURATION, .group = "queue" },
 *		{ 0 },
 *	};
 *	struct table *table = report_table(report, "devices", "Devices", columns);
 *
 *	table_text(table, "sda");
 *	table_u64(table, 1500);
 */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "base/histogram.h"
#include "base/vec.h"

enum column_type {
	COLUMN_TEXT, /* table_text() */
	COLUMN_COUNT, /* table_u64(); shown as 12,345 */
	COLUMN_ID, /* table_s64(); a tid, a CPU or a result, shown as it is */
	COLUMN_DURATION, /* table_u64(), nanoseconds */
	COLUMN_CHANGE, /* table_s64(), nanoseconds; shown with its sign */
	COLUMN_TIME, /* table_u64(), an instant in nanoseconds; shown in seconds */
	COLUMN_BYTES, /* table_u64() */
	COLUMN_BOOL, /* table_u64() */
	COLUMN_SHARE, /* table_real(), where 1 is the whole; shown as a percentage */
	COLUMN_NUMBER, /* table_real() */
	COLUMN_HISTOGRAM, /* table_histogram(); of durations, unless @unit says otherwise */
	COLUMN_TABLE, /* table_nest(); shown indented below its row */
};

enum column_flag {
	COLUMN_DATA_ONLY = 1, /* for programs (JSON, CSV, SQL), not shown to people */
	COLUMN_SHOWN_ONLY = 2, /* the reverse */
	COLUMN_OPTIONAL = 4, /* not shown where the page is too narrow; the last goes first */
	COLUMN_SPARSE = 8, /* unknown cells are blank, and absent from JSON rather than null */
	COLUMN_QUIET = 16, /* not shown if all its cells are zero, empty or unknown */
	COLUMN_BELOW = 32, /* text shown whole, on lines of its own below the row */
	COLUMN_CHART = 64, /* a histogram drawn in full after the table, not small in its row */
};

/* Lists of these end with { 0 }. */
struct column {
	const char *key; /* "a.b" nests in JSON; keys that share a prefix must be adjacent */
	const char *title;
	enum column_type type;
	unsigned int flags;
	const char *group; /* a heading over adjacent columns that have the same one */
	enum column_type unit; /* of a histogram's values: COLUMN_BYTES or COLUMN_COUNT */
};

struct cell {
	bool known;
	union {
		const char *text;
		u64 u;
		s64 s;
		double real;
		struct histogram *histogram;
		struct table *table;
	};
};

enum table_flag {
	TABLE_DATA_ONLY = 1,
	TABLE_SHOWN_ONLY = 2,
	TABLE_CARDS = 4, /* each row is shown as a block of titles and values, by group */
	TABLE_NO_HEADINGS = 8,
	TABLE_WHOLE = 16, /* no text is shortened, however wide that makes it */
};

struct table {
	const char *name; /* its JSON key */
	const char *title; /* may be NULL */
	const char *if_empty; /* a literal, shown when there are no rows; NULL: nothing is */
	unsigned int flags;
	size_t shown_rows; /* people see only this many, and how many more there are; 0: all */
	VEC(struct column) columns;
	VEC(struct cell) cells;
	struct arena *arena;
};

/* Tables come from report_table() and table_nest(), and go with their report. */
struct table *table_new(struct arena *arena, const char *name, const char *title,
			const struct column *columns);
void table_free(struct table *table);

/* More columns, before the first row is full. */
void table_add_column(struct table *table, struct column column);
void table_add_columns(struct table *table, const struct column *columns);

void table_unknown(struct table *table);
void table_text(struct table *table, const char *text); /* NULL is unknown */
printf_like(2, 3) void table_format(struct table *table, const char *format, ...);
void table_u64(struct table *table, u64 value);
void table_s64(struct table *table, s64 value);
void table_real(struct table *table, double value); /* NaN and infinity are unknown */
void table_histogram(struct table *table, const struct histogram *histogram);
struct table *table_nest(struct table *table, const struct column *columns);

static inline void table_u64_if(struct table *table, bool known, u64 value)
{
	if (known)
		table_u64(table, value);
	else
		table_unknown(table);
}

/* Unknown where @whole is 0. */
void table_share(struct table *table, u64 part, u64 whole);

/*
 * A distribution as columns: KEY.p50_ns, p90_ns, p99_ns and max_ns, shown under
 * the heading @group, and for programs min_ns, mean_ns, total_ns and histogram.
 * @unit is COLUMN_DURATION, or COLUMN_BYTES or COLUMN_COUNT for keys without
 * "_ns". A NULL @key leaves them unnested. @flags go to each; COLUMN_CHART
 * draws the histogram. table_spread() fills them all.
 */
void table_add_spread(struct table *table, const char *key, const char *group,
		      enum column_type unit, unsigned int flags);
void table_spread(struct table *table, const struct histogram *histogram);

/* The column with this key, whose title and flags may be changed; or NULL. */
struct column *table_column(const struct table *table, const char *key);

/* Largest first, or text in byte order; unknown last. Equal rows keep their order. */
void table_sort(struct table *table, const char *key);

static inline size_t table_rows(const struct table *table)
{
	return table->columns.count ? table->cells.count / table->columns.count : 0;
}

/* A row's cells, one for each column. */
static inline const struct cell *table_row(const struct table *table, size_t row)
{
	return &table->cells.items[row * table->columns.count];
}

#endif
