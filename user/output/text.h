/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A report for people: aligned, escaped, and within 100 columns, or the
 * terminal's width if that is more. A name that must be cut loses its middle.
 */
#ifndef OUTPUT_TEXT_H
#define OUTPUT_TEXT_H

#include "base/sink.h"
#include "report/report.h"

void text_write_report(struct sink *out, const struct report *report);
void text_write_table(struct sink *out, const struct table *table);

#endif
