/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Who was queued on a CPU while one task kept it. The scan may be queued there too, and then
 * finds nobody waiting. But a task that was runnable, and has not moved since, got no turn.
 * Only for the scan's thread, unless a call says otherwise.
 */
#ifndef CANOPY_STALL_QUEUE_H
#define CANOPY_STALL_QUEUE_H

#include "stall/cpu.h"
#include "stall/episode.h"
#include "table/activity.h"

int canopy_queues_init(void);
void canopy_queues_exit(void);

/* Before a task's CPU is changed, and when it is given its slot, which may be NULL. Any context. */
void canopy_queue_note_move(const struct canopy_activity *slot);

/* A scan begins by forgetting the stretches of the last, and then offers those that it takes. */
void canopy_queues_reset(void);
void canopy_queue_offer(unsigned int cpu, const struct canopy_stuck_cpu *stretch);

/* False if a task that was runnable for this time cannot have waited out any of them. */
bool canopy_queues_overlap(u64 from, u64 to);

/*
 * For a task that was runnable from @sighting->from to @sighting->to: cuts those times to the part
 * in which another kept its CPU, and names that one. False if the part is too short for a stall.
 */
bool canopy_queue_find_wait(struct canopy_sighting *sighting, const struct canopy_activity *slot);

#endif
