// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/batch.h"

static int compare_lines(const char *a, size_t a_size, const char *b, size_t b_size)
{
	return memcmp(a, b, min_of(a_size, b_size)) ?: compare_of(a_size, b_size);
}

static void insert_line(struct buffer *set, const char *line, size_t size)
{
	size_t at = 1;

	if (!set->size)
		buffer_char(set, '\n');
	while (at < set->size) {
		size_t length = strcspn(buffer_string(set) + at, "\n");
		int order = compare_lines(line, size, set->bytes + at, length);

		if (!order)
			return;
		if (order < 0)
			break;
		at += length + 1;
	}
	buffer_reserve(set, size + 1);
	memmove(set->bytes + at + size + 1, set->bytes + at, set->size - at);
	memcpy(set->bytes + at, line, size);
	set->bytes[at + size] = '\n';
	set->size += size + 1;
}

void labels_add(struct buffer *set, const char *key, const char *value)
{
	do {
		int size = (int)strcspn(value, ",");
		autofree char *line = xformat("%s=%.*s", key, size, value);

		for (char *at = line; (at = strchr(at, '\n'));)
			*at = ' ';
		insert_line(set, line, strlen(line));
		value += size;
	} while (*value++);
}

void labels_merge(struct buffer *set, const char *other)
{
	while (*(other += strspn(other, "\n"))) {
		size_t size = strcspn(other, "\n");

		insert_line(set, other, size);
		other += size;
	}
}

struct error *labels_parse(struct buffer *set, const char *text)
{
	static const char *const taken[] = { "service", "host", "kernel", "time" };
	size_t size = strcspn(text, "=");
	autofree char *key = xstrndup(text, size);

	if (!size || !text[size] || key[size - 1] == '!')
		return error_usage("the label '%s' is not KEY=VALUE", text);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		if (!strcmp(key, taken[i]))
			return error_usage("'%s' cannot be a label: every row has one already",
					   key);
	labels_add(set, key, text + size + 1);
	return NULL;
}
