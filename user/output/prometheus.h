/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Running totals of batches, in Prometheus's text format. Services and stacks
 * are summed away, and the number of series is bounded. Starts as { 0 }.
 */
#ifndef OUTPUT_PROMETHEUS_H
#define OUTPUT_PROMETHEUS_H

#include "report/batch.h"

struct prometheus {
	VEC(struct prometheus_series) series;
};

void prometheus_add(struct prometheus *totals, const struct batch *batch);
void prometheus_write(const struct prometheus *totals, struct buffer *out);
void prometheus_free(struct prometheus *totals);

/* A metric with one value. @type is "counter" or "gauge". */
void prometheus_value(struct buffer *out, const char *name, const char *type, const char *help,
		      double value);

#endif
