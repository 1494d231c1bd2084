// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/table.h"

#include <assert.h>
#include <math.h>

#define TYPE(name) (1U << COLUMN_##name)

static const char *keep(struct table *table, const char *text)
{
	return text ? arena_copy(table->arena, text, strlen(text)) : NULL;
}

struct table *table_new(struct arena *arena, const char *name, const char *title,
			const struct column *columns)
{
	struct table *table = arena_alloc(arena, sizeof(*table));

	table->arena = arena;
	table->name = keep(table, name);
	table->title = keep(table, title);
	table_add_columns(table, columns);
	return table;
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->cells.count; i++) {
		enum column_type type = table->columns.items[i % table->columns.count].type;
		struct cell *cell = &table->cells.items[i];

		if (cell->known && type == COLUMN_HISTOGRAM)
			histogram_free(cell->histogram);
		if (cell->known && type == COLUMN_TABLE)
			table_free(cell->table);
	}
	vec_free(&table->cells);
	vec_free(&table->columns);
}

void table_add_column(struct table *table, struct column column)
{
	assert(table->cells.count <= table->columns.count);
	column.key = keep(table, column.key);
	column.title = column.title ? keep(table, column.title) : column.key;
	column.group = keep(table, column.group);
	if (column.type == COLUMN_HISTOGRAM && column.unit == COLUMN_TEXT)
		column.unit = COLUMN_DURATION;
	vec_push(&table->columns, column);
}

void table_add_columns(struct table *table, const struct column *columns)
{
	for (; columns && columns->key; columns++)
		table_add_column(table, *columns);
}

static struct cell *put(struct table *table, unsigned int types)
{
	struct cell *cell;

	/* A cell in the wrong column would be a plausible wrong answer. */
	assert(types & 1U << table->columns.items[table->cells.count % table->columns.count].type);
	cell = vec_add(&table->cells);
	cell->known = true;
	return cell;
}

void table_unknown(struct table *table)
{
	put(table, ~0U)->known = false;
}

void table_text(struct table *table, const char *text)
{
	if (text)
		put(table, TYPE(TEXT))->text = keep(table, text);
	else
		table_unknown(table);
}

void table_format(struct table *table, const char *format, ...)
{
	autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvformat(format, args);
	va_end(args);
	table_text(table, text);
}

#define INTEGERS                                                                             \
	(TYPE(COUNT) | TYPE(ID) | TYPE(DURATION) | TYPE(CHANGE) | TYPE(TIME) | TYPE(BYTES) | \
	 TYPE(BOOL))

void table_u64(struct table *table, u64 value)
{
	put(table, INTEGERS)->u = value;
}

void table_s64(struct table *table, s64 value)
{
	put(table, INTEGERS)->s = value;
}

void table_real(struct table *table, double value)
{
	struct cell *cell = put(table, TYPE(SHARE) | TYPE(NUMBER));

	cell->known = isfinite(value);
	cell->real = value;
}

void table_share(struct table *table, u64 part, u64 whole)
{
	table_real(table, whole ? (double)part / (double)whole : NAN);
}

void table_histogram(struct table *table, const struct histogram *histogram)
{
	struct histogram *copy = arena_alloc(table->arena, sizeof(*copy));

	histogram_merge(copy, histogram);
	put(table, TYPE(HISTOGRAM))->histogram = copy;
}

struct table *table_nest(struct table *table, const struct column *columns)
{
	struct table *nested = table_new(table->arena, NULL, NULL, columns);

	put(table, TYPE(TABLE))->table = nested;
	return nested;
}

static const struct {
	const char *name;
	unsigned int flags;
} spread_parts[] = {
	{ "p50" },
	{ "p90" },
	{ "p99" },
	{ "max" },
	{ "min", COLUMN_DATA_ONLY },
	{ "mean", COLUMN_DATA_ONLY },
	{ "total", COLUMN_DATA_ONLY },
};

void table_add_spread(struct table *table, const char *key, const char *group,
		      enum column_type unit, unsigned int flags)
{
	autofree char *prefix = key ? xformat("%s.", key) : xstrdup("");
	autofree char *histogram = xformat("%shistogram", prefix);

	for (size_t i = 0; i < ARRAY_SIZE(spread_parts); i++) {
		autofree char *full = xformat("%s%s%s", prefix, spread_parts[i].name,
					      unit == COLUMN_DURATION ? "_ns" : "");

		table_add_column(table,
				 (struct column){ full, spread_parts[i].name, unit,
						  (flags & ~COLUMN_CHART) | spread_parts[i].flags,
						  group });
	}
	flags = flags & COLUMN_CHART ? flags & ~COLUMN_DATA_ONLY : flags | COLUMN_DATA_ONLY;
	table_add_column(table, (struct column){ histogram, "histogram", COLUMN_HISTOGRAM, flags,
						 group, unit });
}

void table_spread(struct table *table, const struct histogram *histogram)
{
	bool any = histogram->count;

	table_u64_if(table, any, histogram_percentile(histogram, 50));
	table_u64_if(table, any, histogram_percentile(histogram, 90));
	table_u64_if(table, any, histogram_percentile(histogram, 99));
	table_u64_if(table, any, histogram->max);
	table_u64_if(table, any, histogram->min);
	table_u64_if(table, any, histogram_mean(histogram));
	table_u64(table, histogram->sum);
	table_histogram(table, histogram);
}

struct column *table_column(const struct table *table, const char *key)
{
	vec_for_each(column, &table->columns)
		if (!strcmp(column->key, key))
			return column;
	return NULL;
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct cell *x = *(const struct cell *const *)a, *y = *(const struct cell *const *)b;
	enum column_type type = *(const enum column_type *)context;
	int order;

	if (!x->known || !y->known)
		order = y->known - x->known;
	else if (type == COLUMN_TEXT)
		order = strcmp(x->text, y->text);
	else if (type == COLUMN_SHARE || type == COLUMN_NUMBER)
		order = compare_of(y->real, x->real);
	else if (type == COLUMN_ID || type == COLUMN_CHANGE)
		order = compare_of(y->s, x->s);
	else
		order = compare_of(y->u, x->u);
	return order ? order : compare_of(x, y);
}

void table_sort(struct table *table, const char *key)
{
	struct column *column = table_column(table, key);
	size_t rows = table_rows(table), width = table->columns.count, at;
	autofree const struct cell **order = xcalloc(rows, sizeof(const struct cell *));
	struct cell *sorted = xcalloc(rows * width, sizeof(*sorted));

	assert(column && rows * width == table->cells.count);
	at = column - table->columns.items;
	for (size_t row = 0; row < rows; row++)
		order[row] = table_row(table, row) + at;
	qsort_r(order, rows, sizeof(const struct cell *), compare_rows, &column->type);
	for (size_t row = 0; row < rows; row++)
		memcpy(sorted + row * width, order[row] - at, width * sizeof(*sorted));
	free(table->cells.items);
	table->cells.items = sorted;
	table->cells.room = table->cells.count;
}
