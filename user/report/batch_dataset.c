// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "base/escape.h"
#include "report/batch.h"

static void add_value(struct buffer *out, const struct datum *datum)
{
	if (datum->type == DATUM_INTEGER)
		buffer_format(out, "%" PRId64, datum->integer);
	else if (datum->type == DATUM_REAL && isfinite(datum->real))
		buffer_format(out, "%.17g", datum->real);
	else if (datum->type == DATUM_TEXT)
		escape_json(out, datum->text, datum->size);
	else
		buffer_text(out, "null");
}

static void put(struct rows *rows, const struct datum *datum)
{
	struct batch_datasets *datasets = container_of(rows, struct batch_datasets, rows);
	const struct attribute *attribute = &datasets->relation->attributes[datasets->column];
	struct buffer *row = &datasets->row;

	buffer_char(row, datasets->column++ ? ',' : '{');
	escape_json(row, attribute->name, strlen(attribute->name));
	buffer_char(row, ':');
	add_value(row, datum);
	if (attribute[1].name)
		return;
	buffer_char(row, '}');
	batch_add(datasets->batch, BATCH_DATASETS,
		  &(struct batch_row){
			  .name = datasets->relation->name,
			  .subject = buffer_string(row),
			  .number = (s64)batch_row_count(datasets->batch, BATCH_DATASETS),
			  .weight = datasets->weight ?: 1,
			  .count = 1,
		  });
	row->size = datasets->column = 0;
}

static struct rows *open_dataset(struct relation_store *store, const struct relation *relation)
{
	struct batch_datasets *datasets = container_of(store, struct batch_datasets, store);

	datasets->relation = relation;
	datasets->row.size = datasets->column = 0;
	return &datasets->rows;
}

struct relation_store *batch_datasets_store(struct batch_datasets *datasets)
{
	datasets->store.open = open_dataset;
	datasets->rows.put = put;
	return &datasets->store;
}

void batch_datasets_free(struct batch_datasets *datasets)
{
	buffer_free(&datasets->row);
}
