/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gathers one relation whose types are not declared, and makes a report's table of it. */
#ifndef REPORT_RELATION_TABLE_H
#define REPORT_RELATION_TABLE_H

#include "report/relation.h"
#include "report/report.h"

struct relation_table {
	struct relation_store store;
	struct rows rows;
	struct report *report;
	struct table *table;
	VEC(struct datum) data;
};

void relation_table_start(struct relation_table *gatherer, struct report *report);

/* A column is of integers, numbers or text: the first that fits all its values. */
void relation_table_finish(struct relation_table *gatherer);

#endif
