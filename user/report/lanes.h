/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Timelines of bounded size. A lane holds its stretches exactly while they are
 * few. After that it holds each state's share of equal bins, and exactly only
 * its longest wait. Of all the lanes offered, the busiest are kept.
 */
#ifndef REPORT_LANES_H
#define REPORT_LANES_H

#include "base/intern.h"

#define LANE_BINS 1024

/* Sleep and idleness are the time that is left. */
enum lane_state {
	LANE_RUNNING,
	LANE_INTERRUPT,
	LANE_RUNNABLE,
	LANE_THROTTLED,
	LANE_UNINTERRUPTIBLE,
	LANE_UNKNOWN,
	LANE_STATES,
};

extern const char *const lane_state_names[LANE_STATES];

struct lane_stretch {
	u64 start_ns;
	u64 end_ns;
	enum lane_state state;
	const char *label; /* or NULL */
};

/* Starts as { 0 }. */
struct lane {
	const char *name;
	u64 order; /* its place among those kept */
	u64 busy_ns; /* in any known state */
	struct lane_stretch longest_wait;
	VEC(struct lane_stretch) stretches;
	u64 (*bins)[LANE_STATES]; /* nanoseconds; NULL while it is exact */
};

struct lanes {
	const char *title; /* a literal */
	u64 start_ns;
	u64 bin_ns;
	size_t most_lanes;
	size_t most_stretches; /* of one lane */
	size_t offered;
	VEC(struct lane) kept;
	struct intern texts;
};

void lanes_init(struct lanes *lanes, const char *title, u64 start_ns, u64 end_ns, size_t most_lanes,
		size_t most_stretches);

/* Stretches come in time order, inside the window. The label is copied. */
void lane_add(struct lanes *lanes, struct lane *lane, struct lane_stretch stretch);

/* Takes a finished lane, and leaves it empty. */
void lanes_offer(struct lanes *lanes, struct lane *lane, const char *name, u64 order);

void lanes_finish(struct lanes *lanes);
void lanes_free(struct lanes *lanes);

#endif
