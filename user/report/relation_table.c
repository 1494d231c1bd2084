// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/relation_table.h"

static void keep_datum(struct rows *rows, const struct datum *datum)
{
	struct relation_table *gatherer = container_of(rows, struct relation_table, rows);

	vec_push(&gatherer->data, *datum);
	if (datum->type == DATUM_TEXT)
		vec_last(&gatherer->data)->text =
			arena_copy(&gatherer->report->arena, datum->text, datum->size);
}

static struct rows *open_relation(struct relation_store *store, const struct relation *relation)
{
	struct relation_table *gatherer = container_of(store, struct relation_table, store);
	struct arena *arena = &gatherer->report->arena;

	gatherer->table = report_table(gatherer->report, "rows", NULL, NULL);
	gatherer->table->flags |= TABLE_WHOLE;
	gatherer->table->if_empty = "No rows.";
	for (const struct attribute *attribute = relation->attributes; attribute->name;
	     attribute++) {
		char *key = arena_copy(arena, attribute->name, strlen(attribute->name));

		/* A dot would nest it in JSON. */
		for (char *dot = key; (dot = strchr(dot, '.'));)
			*dot = '_';
		table_add_column(gatherer->table, (struct column){ key, key, COLUMN_ID });
	}
	return &gatherer->rows;
}

void relation_table_start(struct relation_table *gatherer, struct report *report)
{
	*gatherer = (struct relation_table){ { open_relation }, { keep_datum }, report };
}

static void put_cell(struct table *table, enum column_type type, const struct datum *datum)
{
	if (datum->type == DATUM_NULL)
		table_unknown(table);
	else if (datum->type == DATUM_TEXT)
		table_text(table, datum->text);
	else if (type == COLUMN_ID)
		table_s64(table, datum->integer);
	else if (type == COLUMN_NUMBER)
		table_real(table, datum->type == DATUM_REAL ? datum->real : (double)datum->integer);
	else if (datum->type == DATUM_REAL)
		table_format(table, "%.15g", datum->real);
	else
		table_format(table, "%" PRId64, datum->integer);
}

void relation_table_finish(struct relation_table *gatherer)
{
	struct table *table = gatherer->table;

	for (size_t i = 0; i < gatherer->data.count; i++) {
		struct column *column = &table->columns.items[i % table->columns.count];

		if (gatherer->data.items[i].type == DATUM_TEXT)
			column->type = COLUMN_TEXT;
		else if (gatherer->data.items[i].type == DATUM_REAL && column->type == COLUMN_ID)
			column->type = COLUMN_NUMBER;
	}
	for (size_t i = 0; i < gatherer->data.count; i++)
		put_cell(table, table->columns.items[i % table->columns.count].type,
			 &gatherer->data.items[i]);
	vec_free(&gatherer->data);
}
