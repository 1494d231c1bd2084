/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Datasets, and running any SQL over the inputs of a command line. */
#ifndef CLI_DATASET_H
#define CLI_DATASET_H

#include "cli/request_input.h"
#include "store/query.h"

/* Starts as { 0 }. */
struct dataset {
	char *name;
	char *sql;
};

/* @text is SQL, the path of a .sql file, or the name of a dataset that is built in. */
must_check struct error *dataset_load(struct dataset *dataset, const char *text);
void dataset_free(struct dataset *dataset);

/* Appends a line for each built-in one. */
void dataset_list(struct buffer *out);

/*
 * Reads @paths into the tables that @sql reads, or into all of them if it is
 * NULL. @query is newly opened. @args may hold input.h's and request options.
 */
must_check struct error *dataset_fill(struct query *query, const char *sql, const struct args *args,
				      const char *const *paths, size_t count,
				      struct report_window *window);

#endif
