/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A page of months, in which each day that has a profile links to YYYY-MM-DD.html beside it. */
#ifndef OUTPUT_CALENDAR_H
#define OUTPUT_CALENDAR_H

#include "base/sink.h"
#include "report/profile.h"
#include "report/report.h"

struct calendar_day {
	s64 start; /* midnight in UTC, in seconds since 1970 */
	const struct profile *profile;
};

struct calendar {
	const char *title;
	const struct report *report; /* for its notes */
	const struct calendar_day *days; /* in order */
	size_t count;
};

void calendar_write(struct sink *out, const struct calendar *calendar);

#endif
