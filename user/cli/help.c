// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/sink.h"
#include "cli/verb.h"

#define HELP_COLUMN 26

static const char *const section_titles[] = {
	[VERB_RECORD] = "Record",
	[VERB_ANALYSE] = "Analyse",
	[VERB_EXPLORE] = "Compare and explore",
	[VERB_FLEET] = "Leave it on",
};

static int compare_verbs(const void *left, const void *right)
{
	const struct verb *a = *(const struct verb *const *)left;
	const struct verb *b = *(const struct verb *const *)right;

	if (a->section != b->section)
		return compare_of(a->section, b->section);
	return a->rank != b->rank ? compare_of(a->rank, b->rank) : strcmp(a->name, b->name);
}

struct error *help_overview(void)
{
	VEC(const struct verb *) sorted = { 0 };
	struct sink out;

	TRY(sink_open(&out, NULL, 0));
	registry_for_each(row, verbs)
		vec_push(&sorted, *row);
	vec_sort(&sorted, compare_verbs);

	buffer_text(&out.buffer,
		    "Usage: canopy-read [VERB] [OPTIONS] [INPUT...] [-- COMMAND...]\n\n"
		    "With no verb, streams the running kernel's events. An INPUT is a\n"
		    "recording, a crash dump, /dev/canopy, or - for standard input.\n");
	for (size_t i = 0; i < sorted.count; i++) {
		const struct verb *verb = sorted.items[i];

		if (!i || verb->section != sorted.items[i - 1]->section)
			buffer_format(&out.buffer, "\n%s:\n", section_titles[verb->section]);
		buffer_format(&out.buffer, "  %-12s%s\n", verb->name, verb->summary);
	}
	buffer_text(
		&out.buffer,
		"\n'canopy-read VERB --help' lists a verb's options; --version gives the version.\n"
		"Exit status: 0 done, 1 failed, 2 wrong usage, 3 a requested check did not hold.\n");
	vec_free(&sorted);
	return sink_close(&out);
}

static void describe_options(struct buffer *out, const struct option_spec *spec)
{
	for (; spec && spec->name; spec++) {
		size_t start = out->size;
		int width;

		if (spec->letter)
			buffer_format(out, "  -%c, --%s", spec->letter, spec->name);
		else
			buffer_format(out, "      --%s", spec->name);
		if (spec->value)
			buffer_format(out, " %s", spec->value);
		width = (int)(out->size - start);
		buffer_format(out, "%*s%s\n", max_of(HELP_COLUMN - width, 2), "", spec->help);
	}
}

struct error *help_verb(const struct verb *verb)
{
	struct sink out;

	TRY(sink_open(&out, NULL, 0));
	buffer_format(&out.buffer, "Usage: canopy-read %s %s\n\n%s\n\nOptions:\n", verb->name,
		      verb->usage, verb->summary);
	for (size_t i = 0; i < ARRAY_SIZE(verb->options); i++)
		describe_options(&out.buffer, verb->options[i]);
	describe_options(&out.buffer, general_options);
	if (verb->details)
		buffer_format(&out.buffer, "\n%s", verb->details);
	return sink_close(&out);
}
