/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Relations in SQLite, and users' SQL over them. The SQL can read the
 * relations and make tables and views of its own, but reach no other file.
 *
 * Two passes keep a query cheap. First the relations are declared to the store,
 * which wants no rows, and query_plan() tries the SQL on the empty tables. Then
 * they are declared again, and it wants the ones that the SQL reads.
 */
#ifndef STORE_QUERY_H
#define STORE_QUERY_H

#include "base/buffer.h"
#include "base/error.h"
#include "report/relation.h"

struct query;

/* A NULL @path is a temporary database, which spills to disk. Whatever the result, close it. */
must_check struct error *query_open(struct query **query, const char *path);
void query_close(struct query **query);

struct relation_store *query_store(struct query *query);

/* A mistake in @sql is a usage error. NULL wants every relation. */
must_check struct error *query_plan(struct query *query, const char *sql);

/* Call this after the last row. */
must_check struct error *query_loaded(struct query *query);

/* Runs each statement. The last one's rows go to @to, as a relation called @name. */
must_check struct error *query_run(struct query *query, const char *sql, const char *name,
				   struct relation_store *to);

/* Appends the statement that makes the relation's table, with its documentation. */
void query_describe(struct buffer *out, const struct relation *relation);

#endif
