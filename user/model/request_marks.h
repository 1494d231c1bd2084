/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns one host's span events into spans, blocks and hand-offs. An event may
 * be missing anywhere: a span then has the times at which it was seen.
 */
#ifndef MODEL_REQUEST_MARKS_H
#define MODEL_REQUEST_MARKS_H

#include "model/request.h"
#include "trace/names.h"

struct request_marks;

struct request_marks *request_marks_new(struct request_set *set, u32 host,
					const struct names *names);

/* Takes every event of the trace. */
void request_marks_feed(struct request_marks *marks, const struct event *event);

/* Ends what is still open at the end of the window, and frees @marks. */
void request_marks_finish(struct request_marks *marks, u64 end_ns);

#endif
