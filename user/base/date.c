// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/date.h"

#include <string.h>
#include <time.h>

/* Nanoseconds since 1970 must fit in 63 bits. */
#define LAST_YEAR 2261

struct error *parse_date(const char *text, s64 now, s64 *seconds)
{
	static const char *const formats[] = { "%F", "%FT%H", "%FT%R", "%FT%T", "%F %R", "%F %T" };
	struct error *err;
	u64 ago_ns;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm date = { 0 };
		const char *end = strptime(text, formats[i], &date);
		int day = date.tm_mday;

		if (!end || end[*end == 'Z'])
			continue;
		*seconds = timegm(&date);
		if (date.tm_mday != day || *seconds <= 0 || date.tm_year + 1900 > LAST_YEAR)
			return error_usage("'%s' is not a date from 1970 to %d", text, LAST_YEAR);
		return NULL;
	}
	err = parse_duration(text, &ago_ns);
	if (!err) {
		*seconds = max_of(now - (s64)(ago_ns / NS_PER_S), 1);
		return NULL;
	}
	error_free(err);
	return error_usage(
		"'%s' is not a time in UTC, such as 2026-03-01 or 2026-03-01T14:00, or an age, such as 7d",
		text);
}

struct short_text format_date(s64 seconds, const char *format)
{
	struct short_text out = { "" };
	time_t time = seconds;
	struct tm date;

	if (!gmtime_r(&time, &date) || !strftime(out.text, sizeof(out.text), format, &date))
		out = (struct short_text){ "?" };
	return out;
}
