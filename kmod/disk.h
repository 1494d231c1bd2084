/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The device and inflight tables, for the block probes. Any context but NMI.
 *
 * An I/O claims an inflight slot with one locked instruction, the only one on
 * any event's usual path: requests start on one CPU and end on another. From
 * then on the block layer's ownership of the I/O keeps writers apart.
 */
#ifndef CANOPY_DISK_H
#define CANOPY_DISK_H

#include <linux/blkdev.h>

#include "store.h"

#define CANOPY_INFLIGHT_BUCKET_BITS 12
#define CANOPY_INFLIGHT_WAYS 4

/* The table's entry, as it lies in its slot. */
struct canopy_inflight {
	struct canopy_entry entry;
	struct canopy_block io;
	u64 issued_at;
};

/* Who has each slot, apart from the slots so that a search reads one cache line. */
extern u64 canopy_inflight_ids[CANOPY_INFLIGHT_WAYS << CANOPY_INFLIGHT_BUCKET_BITS];
extern struct canopy_inflight *canopy_inflights;

int canopy_disks_init(void);
void canopy_disks_abandon(void);

/* Gives the disk an entry if it has none, or has taken over another's number. */
void canopy_disk_name(struct gendisk *disk);

static __always_inline u32 canopy_inflight_bucket(u64 id)
{
	return hash_64(id, CANOPY_INFLIGHT_BUCKET_BITS) * CANOPY_INFLIGHT_WAYS;
}

static __always_inline struct canopy_inflight *canopy_inflight_find(u64 id)
{
	u32 first = canopy_inflight_bucket(id), way;

	for (way = 0; way < CANOPY_INFLIGHT_WAYS; way++)
		if (READ_ONCE(canopy_inflight_ids[first + way]) == id)
			return &canopy_inflights[first + way];
	return NULL;
}

/* NULL, and counted, if the bucket is full. Readers see the slot once it is born. */
struct canopy_inflight *canopy_inflight_claim(u64 id);

static __always_inline void canopy_inflight_release(struct canopy_inflight *slot)
{
	WRITE_ONCE(slot->entry.born, 0);
	/* Pairs with the cmpxchg of the next claim. */
	smp_store_release(&canopy_inflight_ids[slot - canopy_inflights], 0);
}

#endif
