/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of request_set_finish() that turn loose spans into trees. None recurses. */
#ifndef MODEL_SPAN_LINK_H
#define MODEL_SPAN_LINK_H

#include "model/request.h"

/* The index of a span that was merged into its @parent. */
#define SPAN_MERGED UINT32_MAX

static inline struct span *span_survivor(struct span *span)
{
	return span->index == SPAN_MERGED ? span->parent : span;
}

static inline void span_repaired(struct span *span, enum repair repair)
{
	span->repairs |= 1U << repair;
}

/* Fills the set's requests, in no order. */
void span_link_all(struct request_set *set);

/* Puts a span on the clock of another. */
void span_convert_clock(const struct request_set *set, struct span *span, const struct span *like);

/* Flags or undoes skew against the parent, which has been seen to already. */
void span_check_skew(const struct request_set *set, struct span *span);

#endif
