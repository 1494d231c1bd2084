// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

struct unit {
	const char *name;
	u64 scale;
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", NS_PER_US },
	{ "\xc2\xb5s", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "s", NS_PER_S },
	{ "m", 60 * NS_PER_S },
	{ "min", 60 * NS_PER_S },
	{ "h", 3600 * NS_PER_S },
	{ "d", 86400 * NS_PER_S },
};

/* A decimal number, kept as a fraction so that nanoseconds stay exact. */
struct decimal {
	unsigned __int128 digits;
	u64 divisor;
};

/* Returns what follows the number and its spaces, or NULL if there is no number. */
static const char *read_decimal(const char *text, struct decimal *number)
{
	unsigned int count = 0;
	bool fraction = false;

	*number = (struct decimal){ .divisor = 1 };
	for (; isdigit((u8)*text) || (*text == '.' && !fraction); text++) {
		if (*text == '.') {
			fraction = true;
			continue;
		}
		if (++count > 20 || number->divisor > UINT64_MAX / 10)
			return NULL;
		number->digits = number->digits * 10 + (*text - '0');
		number->divisor *= fraction ? 10 : 1;
	}
	return count ? text + strspn(text, " ") : NULL;
}

static struct error *scale(const char *text, struct decimal number, u64 unit, u64 *value)
{
	unsigned __int128 scaled = number.digits * unit / number.divisor;

	if (scaled > INT64_MAX)
		return error_usage("'%s' is too large", text);
	*value = scaled;
	return NULL;
}

struct error *parse_duration(const char *text, u64 *ns)
{
	struct decimal number;
	const char *unit = read_decimal(text, &number);

	if (unit && !*unit && !number.digits)
		return scale(text, number, 1, ns);
	for (size_t i = 0; unit && i < ARRAY_SIZE(time_units); i++)
		if (!strcmp(unit, time_units[i].name))
			return scale(text, number, time_units[i].scale, ns);
	return error_usage("'%s' is not a time: give a number and a unit, as in 250us, 5ms or 2s",
			   text);
}

struct error *parse_size(const char *text, u64 *bytes)
{
	static const char prefixes[] = "KMGT";
	struct decimal number;
	const char *unit = read_decimal(text, &number);
	const char *prefix = unit && *unit ? strchr(prefixes, toupper((u8)*unit)) : NULL;

	if (prefix)
		unit += unit[1] == 'i' ? 2 : 1;
	if (!unit || (*unit && strcasecmp(unit, "B") != 0))
		return error_usage("'%s' is not a size such as 4096, 64K or 2G", text);
	return scale(text, number, prefix ? 1ULL << 10 * (prefix - prefixes + 1) : 1, bytes);
}

struct error *parse_count(const char *text, u64 *count)
{
	struct decimal number;

	if (text[strspn(text, "0123456789")] || !read_decimal(text, &number))
		return error_usage("'%s' is not a whole number", text);
	return scale(text, number, 1, count);
}

/* Three significant digits, in the first unit that needs no fourth. */
static struct short_text format_scaled(u64 amount, double step, const char *const *names)
{
	double value = (double)amount;
	struct short_text out;
	size_t unit = 0;
	int decimals = 0;

	for (; value >= 999.5 && names[unit + 1]; unit++)
		value /= step;
	if (unit && value < 99.95)
		decimals = value < 9.995 ? 2 : 1;
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, names[unit]);
	return out;
}

struct short_text format_duration(u64 ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s", NULL };

	return format_scaled(ns, 1000, names);
}

struct short_text format_size(u64 bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", NULL };

	return format_scaled(bytes, 1024, names);
}

u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}
