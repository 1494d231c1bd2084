// SPDX-License-Identifier: GPL-2.0-only
#include "clock.h"
#include "compat.h"
#include "disk.h"
#include "region.h"

#define DISKS 4096

u64 canopy_inflight_ids[CANOPY_INFLIGHT_WAYS << CANOPY_INFLIGHT_BUCKET_BITS] __cacheline_aligned;
struct canopy_inflight *canopy_inflights __read_mostly;
static struct canopy_table *inflight_table;

static DEFINE_RAW_SPINLOCK(disk_lock);
static struct canopy_store disks;

/* A disk's name is written once into zeroed memory, so whole words compare; two tell disks apart.
 */
static __always_inline bool is_named(struct gendisk *disk)
{
	const struct canopy_device_entry *entry = canopy_store_find(&disks, disk_devt(disk));

	return entry && !__builtin_memcmp(entry->name, disk->disk_name, 2 * sizeof(u64));
}

static noinline void add_disk_name(struct gendisk *disk)
{
	struct canopy_device_entry entry = { .dev = disk_devt(disk),
					     .stacked = !queue_is_mq(disk->queue) };
	unsigned long flags;

	BUILD_BUG_ON(sizeof(entry.name) != sizeof(disk->disk_name));
	memcpy(entry.name, disk->disk_name, sizeof(entry.name));
	raw_spin_lock_irqsave(&disk_lock, flags);
	if (!is_named(disk))
		canopy_store_add(&disks, entry.dev, &entry, canopy_clock(), 0);
	raw_spin_unlock_irqrestore(&disk_lock, flags);
}

void canopy_disk_name(struct gendisk *disk)
{
	if (unlikely(!is_named(disk)))
		add_disk_name(disk);
}

struct canopy_inflight *canopy_inflight_claim(u64 id)
{
	u32 first = canopy_inflight_bucket(id), at;

	for (at = first; at < first + CANOPY_INFLIGHT_WAYS; at++)
		if (!READ_ONCE(canopy_inflight_ids[at]) &&
		    !cmpxchg64(&canopy_inflight_ids[at], 0, id))
			return &canopy_inflights[at];
	canopy_count(&inflight_table->overflowed);
	return NULL;
}

void canopy_disks_abandon(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(canopy_inflight_ids); i++)
		canopy_inflight_release(&canopy_inflights[i]);
	canopy_store_abandon(&disks);
}

int canopy_disks_init(void)
{
	BUILD_BUG_ON(sizeof(struct canopy_inflight) !=
		     sizeof(struct canopy_entry) + sizeof(struct canopy_inflight_entry));
	inflight_table =
		canopy_table_add(CANOPY_TABLE_inflight, sizeof(struct canopy_inflight_entry),
				 ARRAY_SIZE(canopy_inflight_ids));
	if (!inflight_table)
		return -ENOMEM;
	canopy_inflights = (void *)(inflight_table + 1);
	return canopy_store_init(&disks, device, DISKS, 0);
}
