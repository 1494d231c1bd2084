/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says how far a pass over a dump has come, once it has proved to be a long one. */
#ifndef SOURCE_DUMP_PROGRESS_H
#define SOURCE_DUMP_PROGRESS_H

#include "base/compiler.h"

struct dump_progress {
	const char *task;
	u64 total; /* in bytes; 0 if not known */
	u64 next_ns;
	bool shown;
};

struct dump_progress dump_progress_start(const char *task, u64 total);
void dump_progress_show(struct dump_progress *progress, u64 done);
void dump_progress_end(struct dump_progress *progress);

#endif
