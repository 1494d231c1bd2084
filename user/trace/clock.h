/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns raw times into nanoseconds by the clock table's pieces. Starts as { 0 }. */
#ifndef TRACE_CLOCK_H
#define TRACE_CLOCK_H

#include <canopy/ring.h>
#include <canopy/tables.h>

#include "base/vec.h"

/* No time is later, whatever the input says, so sums and differences cannot overflow. */
#define CLOCK_LATEST (UINT64_C(1) << 61)

struct clock {
	VEC(struct canopy_clock_entry) pieces; /* by cycles */
	struct canopy_clock_entry recent; /* the piece last used */
	u64 recent_span; /* the cycles for which it serves without a search */
};

void clock_add(struct clock *clock, const struct canopy_clock_entry *piece);
u64 clock_ns(const struct clock *clock, u64 raw);
u64 clock_seek(struct clock *clock, u64 raw);

static inline bool clock_is_near(const struct clock *clock, u64 raw)
{
	return raw - clock->recent.cycles < clock->recent_span;
}

/* For times that mostly lie near the last one. */
static inline u64 clock_ns_near(struct clock *clock, u64 raw)
{
	u64 cycles = raw - clock->recent.cycles;

	if (unlikely(!clock_is_near(clock, raw)))
		return clock_seek(clock, raw);
	return clock->recent.ns + (u64)((unsigned __int128)cycles * clock->recent.mult >> 32);
}

/* 0 if there is no piece. */
u64 clock_wall_ns(const struct clock *clock, u64 ns);

/* Drops the oldest pieces once there are thousands. */
void clock_trim(struct clock *clock);

#endif
