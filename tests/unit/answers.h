/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs an analysis over planted events, and reads its reports as a script would: as JSON. */
#ifndef UNIT_ANSWERS_H
#define UNIT_ANSWERS_H

#include <jansson.h>

#include "analysis/analysis.h"
#include "builder.h"
#include "unit.h"

/* An array with each report. Uses up the builder. @setup needs no trace. */
json_t *answers_of(const struct analysis *analysis, struct builder *builder,
		   struct analysis_setup setup);

/* Follows a path such as "0.devices.1.count"; NULL if it leads nowhere. */
json_t *answer_at(json_t *root, const char *path);

/* The value as compact JSON, or "absent". It lasts until the next call. */
const char *answer_text(json_t *root, const char *path);

/* assert_answer(root, "0.lost", 3), and likewise with "text", true or null. */
#define assert_answer(root, path, ...) ck_assert_str_eq(answer_text(root, path), #__VA_ARGS__)

#endif
