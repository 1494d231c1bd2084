/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One table as CSV, headed by its keys. Unknown cells are empty and histograms
 * are left out. Where rows hold a table, the first such column is flattened:
 * there is a line for each inner row.
 */
#ifndef OUTPUT_CSV_H
#define OUTPUT_CSV_H

#include "base/sink.h"
#include "report/report.h"

/* Given a @window, each line starts with its start, end and loss. */
void csv_write_table(struct sink *out, const struct table *table,
		     const struct report_window *window, bool headings);

#endif
