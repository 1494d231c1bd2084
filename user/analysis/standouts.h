/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the hosts whose latency is unlike the others'. A host stands out if its
 * median or 99th percentile is at least twice the median host's, and is also far
 * outside the spread between hosts. That spread is the median deviation of the
 * logarithms, which a few bad hosts cannot widen.
 */
#ifndef ANALYSIS_STANDOUTS_H
#define ANALYSIS_STANDOUTS_H

#include "report/report.h"

struct standout_host {
	const char *metric;
	const char *name;
	u64 seen;
	u64 percentiles[2];
	u64 typical[2]; /* of the median host; 0 if it was not judged */
	bool stands_out;
};

/* Starts as { 0 }. */
struct standouts {
	VEC(struct standout_host) hosts;
	struct histogram last; /* of the host being added */
	struct arena arena;
};

/* Keep a metric's hosts together, and a host's buckets. */
void standouts_add(struct standouts *standouts, const char *metric, const char *host, u64 ns,
		   double weight, u64 seen);

/* The table "hosts", with those that stand out first. People see them all, and at least @rows. */
void standouts_report(struct standouts *standouts, size_t rows, struct report *report);
void standouts_free(struct standouts *standouts);

#endif
