// SPDX-License-Identifier: GPL-2.0-or-later
#include "answers.h"

#include <sys/mman.h>
#include <unistd.h>

#include "output/json.h"
#include "output/text.h"

static struct error *take(void *context, struct report *report)
{
	struct sink out = { .fd = memfd_create("report", 0) };
	json_error_t problem;
	json_t *parsed;
	off_t start;
	FILE *file;

	/* Nothing is checked in the text, but the sanitizers see it made. */
	text_write_report(&out, report);
	sink_flush(&out);
	start = lseek(out.fd, 0, SEEK_CUR);
	json_write_report(&out, report);
	assert_ok(sink_close(&out));
	lseek(out.fd, start, SEEK_SET);
	file = fdopen(out.fd, "r");
	parsed = json_loadf(file, JSON_REJECT_DUPLICATES, &problem);
	fclose(file);
	if (!parsed)
		return error_new("bad JSON: %s", problem.text);
	json_array_append_new(context, parsed);
	return NULL;
}

json_t *answers_of(const struct analysis *analysis, struct builder *builder,
		   struct analysis_setup setup)
{
	json_t *reports = json_array();

	setup.trace = builder_trace(builder);
	assert_ok(analysis_read(analysis, &setup, take, reports));
	trace_close(setup.trace);
	return reports;
}

json_t *answer_at(json_t *root, const char *path)
{
	while (root && *path) {
		size_t length = strcspn(path, ".");

		if (json_is_array(root))
			root = json_array_get(root, strtoul(path, NULL, 10));
		else
			root = json_object_getn(root, path, length);
		path += length + !!path[length];
	}
	return root;
}

const char *answer_text(json_t *root, const char *path)
{
	static char text[4096];
	json_t *value = answer_at(root, path);
	size_t size;

	if (!value)
		return "absent";
	size = json_dumpb(value, text, sizeof(text) - 1,
			  JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(6));
	text[min_of(size, sizeof(text) - 1)] = '\0';
	return text;
}
