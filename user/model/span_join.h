/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the threads of imported spans in the recordings, by wall clock and by
 * the id that a thread has in its own pid namespace. Many runtimes put another
 * number in thread.id, so a thread must also have been running when its span
 * began. A span that fits no thread, or several, gets none.
 */
#ifndef MODEL_SPAN_JOIN_H
#define MODEL_SPAN_JOIN_H

#include "model/request.h"
#include "trace/trace.h"

struct thread_claim {
	struct span *span;
	u32 tid;
	u32 pid; /* 0 if the span does not say */
	const char *host; /* or NULL */
};

/* @traces has one for each host of @set, all read. Returns how many spans found their thread. */
size_t span_join(struct request_set *set, struct trace *const *traces,
		 const struct thread_claim *claims, size_t count);

#endif
