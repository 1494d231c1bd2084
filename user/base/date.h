/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Instants as people write them, in seconds since 1970. All are UTC. */
#ifndef BASE_DATE_H
#define BASE_DATE_H

#include "base/units.h"

/* "2026-03-01", "2026-03-01T14:30[:00][Z]", or a duration such as "7d" for that long before @now.
 */
must_check struct error *parse_date(const char *text, s64 now, s64 *seconds);

/* @format is strftime()'s. */
struct short_text format_date(s64 seconds, const char *format);

#endif
