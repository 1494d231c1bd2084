// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/dump/progress.h"

#include "base/notice.h"
#include "base/units.h"

#define PROGRESS_EVERY_NS (250 * NS_PER_MS)

struct dump_progress dump_progress_start(const char *task, u64 total)
{
	return (struct dump_progress){ task, total, now_ns() + PROGRESS_EVERY_NS };
}

void dump_progress_show(struct dump_progress *progress, u64 done)
{
	u64 now = now_ns();

	if (now < progress->next_ns)
		return;
	progress->next_ns = now + PROGRESS_EVERY_NS;
	progress->shown = true;
	if (progress->total)
		notice(NOTICE_PROGRESS, "%s: %s of %s", progress->task, format_size(done).text,
		       format_size(progress->total).text);
	else
		notice(NOTICE_PROGRESS, "%s: %s", progress->task, format_size(done).text);
}

void dump_progress_end(struct dump_progress *progress)
{
	if (progress->shown)
		notice(NOTICE_PROGRESS, "%s", "");
	progress->shown = false;
}
