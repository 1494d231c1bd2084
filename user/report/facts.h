/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For reports that are mostly single facts. */
#ifndef REPORT_FACTS_H
#define REPORT_FACTS_H

#include "report/report.h"

static inline void report_text(struct report *report, const char *key, const char *title,
			       const char *text)
{
	table_text(report_fact(report, key, title, COLUMN_TEXT), text);
}

/* Puts the facts that have no heading yet on a line of their own under this one, a literal. */
static inline void report_head_facts(struct report *report, const char *heading)
{
	vec_for_each(column, &report->facts->columns)
		column->group = column->group ?: heading;
}

#endif
