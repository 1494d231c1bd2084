/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A line for each stack, in name order: "root;...;leaf WEIGHT", or for a paired
 * profile "root;...;leaf BEFORE AFTER". A ';' in a name becomes ':', and control
 * characters are escaped, so that each line reads back as the same frames.
 */
#ifndef OUTPUT_FOLDED_H
#define OUTPUT_FOLDED_H

#include "base/sink.h"
#include "report/profile.h"

struct folded_style {
	bool annotate; /* marks kinds with _[k], _[j] and _[i] */
	double quantum; /* if not 0, weights are written as whole numbers of this, and at least 1 */
};

/* Stacks that differ only in their frames' kinds get a line each, unless a filter forgot those. */
void folded_write(struct sink *out, const struct profile *profile, struct folded_style style);

#endif
