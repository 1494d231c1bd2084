/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Joins what the scans see into stalls. Sightings of one task with the same
 * reason, or with none and the same stack, are one episode for as long as they
 * keep coming; it goes into the stall table once it has proved long. A task may
 * be in several at once. Only for the scan's thread, or while there is none.
 */
#ifndef CANOPY_EPISODE_H
#define CANOPY_EPISODE_H

#include <canopy/tables.h>

#include "stall/cpu.h"
#include "stall/wait.h"

struct canopy_sighting {
	struct task_struct *task;
	struct canopy_wait wait;
	struct canopy_switch left; /* how it left its CPU */
	u64 token; /* the same for as long as it is the same wait */
	u64 from, to; /* it has waited at least for this long */
	u64 stands_for_ns; /* the time since the scan before, or the part of it that was lost */
	bool ended;
};

int canopy_episodes_init(void);
void canopy_episodes_exit(void);

void canopy_episode_see(const struct canopy_sighting *sighting);
void canopy_episode_see_stuck(const struct canopy_stuck_cpu *stuck);

/* A wait for a CPU that is over, of which the scans may have seen a part. It needs no token. */
void canopy_episode_see_past_queue(struct canopy_sighting *sighting);

/*
 * After the scan that began at @began: publishes what has changed, and ends the episodes
 * that have not been seen for @patience_ns. True if some need a closer watch.
 */
bool canopy_episodes_settle(u64 began, u64 patience_ns);

#endif
