/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The critical path as spans alone give it. From a span's end it goes to the
 * last child to finish, from that child's start to the last to finish before
 * it, and so on; the time between is the span's own. Children are clipped to
 * their parent, and asynchronous ones are passed over.
 *
 * Imported siblings that overlap by under 1% of their parent are sequential:
 * both keep their whole duration, and the parent's own time pays for it.
 */
#ifndef MODEL_SPAN_PLAN_H
#define MODEL_SPAN_PLAN_H

#include "model/request.h"

struct span_step {
	struct span *span;
	u64 start_ns;
	u64 end_ns;
	bool own; /* the span's own time, rather than all of a child */
};

struct span_steps {
	struct span_step *items;
	size_t count;
	size_t room;
};

/* Replaces @steps with spans' own times, in order. They sum to the request's duration. */
void span_plan(const struct request *request, struct span_steps *steps);

/* Notes on the request's spans what planning clips or takes as sequential. */
void span_plan_note_repairs(const struct request *request);

#endif
