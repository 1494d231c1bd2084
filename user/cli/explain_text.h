/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One request's explanation, for people. */
#ifndef CLI_EXPLAIN_TEXT_H
#define CLI_EXPLAIN_TEXT_H

#include "base/sink.h"
#include "model/request_path.h"

struct explain_style {
	bool every_segment;
	bool whole_stacks;
	bool spans; /* add a table of each span's time */
};

void explain_write_text(struct sink *out, const struct request_set *set,
			const struct request *request, const struct segments *path,
			const struct explain_style *style);

#endif
