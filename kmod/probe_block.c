// SPDX-License-Identifier: GPL-2.0-only
/* The block group. Its probes run in any context but NMI. */
#include <trace/events/block.h>

#include "cause.h"
#include "compat.h"
#include "disk.h"
#include "record.h"
#include "sources.h"

static __always_inline enum canopy_block_op operation_of(unsigned int flags)
{
	static const u8 operations[1 << REQ_OP_BITS] = {
		[(__force unsigned int)REQ_OP_READ] = CANOPY_OP_READ,
		[(__force unsigned int) REQ_OP_WRITE] = CANOPY_OP_WRITE,
		[(__force unsigned int) REQ_OP_ZONE_APPEND] = CANOPY_OP_WRITE,
		[(__force unsigned int) REQ_OP_FLUSH] = CANOPY_OP_FLUSH,
		[(__force unsigned int) REQ_OP_DISCARD] = CANOPY_OP_DISCARD,
		[(__force unsigned int) REQ_OP_SECURE_ERASE] = CANOPY_OP_DISCARD,
		[(__force unsigned int) REQ_OP_WRITE_ZEROES] = CANOPY_OP_WRITE_ZEROES,
	};

	return operations[flags % ARRAY_SIZE(operations)];
}

static __always_inline struct canopy_block describe(const void *id, struct gendisk *disk,
						    sector_t sector, u32 bytes, unsigned int flags)
{
	return (struct canopy_block){
		.id = (unsigned long)id,
		/* Flushes and driver commands have no position. */
		.sector = sector == (sector_t)-1 ? 0 : sector,
		.device = disk_devt(disk),
		.bytes = bytes,
		.op = operation_of(flags),
		.sync = flags >> __REQ_SYNC & 1,
		.meta = flags >> __REQ_META & 1,
		.preflush = flags >> __REQ_PREFLUSH & 1,
		.fua = flags >> __REQ_FUA & 1,
		.readahead = flags >> __REQ_RAHEAD & 1,
	};
}

static __always_inline struct canopy_block describe_request(struct request *rq,
							    struct gendisk *disk)
{
	struct canopy_block io = describe(rq, disk, blk_rq_pos(rq), blk_rq_bytes(rq),
					  (__force unsigned int)rq->cmd_flags);

	io.flush_step = !!(rq->rq_flags & RQF_FLUSH_SEQ);
	return io;
}

static __always_inline struct canopy_block describe_bio(struct bio *bio, struct gendisk *disk)
{
	struct canopy_block io = describe(bio, disk, bio->bi_iter.bi_sector, bio->bi_iter.bi_size,
					  (__force unsigned int)bio->bi_opf);

	io.stacked = !queue_is_mq(disk->queue);
	return io;
}

/* Returns the time, even after a drop. */
static __always_inline u64 record_io(enum canopy_event_id id, struct canopy_block io)
{
	struct canopy_slot slot;
	struct canopy_block *body = canopy_reserve(CANOPY_RING_HISTORY, sizeof(io), &slot);

	if (unlikely(!body))
		return canopy_clock();
	*body = io;
	canopy_commit(&slot, id);
	return slot.time;
}

/* Records an I/O that is now waiting or at the device, and keeps it in the inflight table. */
static __always_inline void record_open(enum canopy_event_id id, struct canopy_block io,
					struct gendisk *disk, bool issued)
{
	struct canopy_inflight *slot = canopy_inflight_find(io.id);
	/* One that is out and comes again without a requeue is new: its end went unseen. */
	bool known = slot && (!slot->issued_at || id == CANOPY_EVENT_block_rq_requeue);
	u64 time;

	if (known) {
		io.tid = slot->io.tid;
	} else {
		io.tid = id == CANOPY_EVENT_block_rq_requeue ? 0 : canopy_acting_tid();
		canopy_disk_name(disk);
		slot = slot ?: canopy_inflight_claim(io.id);
	}
	time = record_io(id, io);
	if (!slot)
		return;
	slot->io = io;
	slot->issued_at = issued ? time : 0;
	/* Readers that see it born see the rest. */
	if (!known)
		smp_store_release(&slot->entry.born, time);
}

static __always_inline void request_open(enum canopy_event_id id, struct request *rq)
{
	struct gendisk *disk = canopy_rq_disk(rq);

	if (disk)
		record_open(id, describe_request(rq, disk), disk,
			    id == CANOPY_EVENT_block_rq_issue);
}

static void on_insert(void *unused, PROTO_RQ)
{
	request_open(CANOPY_EVENT_block_rq_insert, rq);
}

static void on_issue(void *unused, PROTO_RQ)
{
	request_open(CANOPY_EVENT_block_rq_issue, rq);
}

static void on_requeue(void *unused, PROTO_RQ)
{
	request_open(CANOPY_EVENT_block_rq_requeue, rq);
}

static __always_inline void record_end(enum canopy_event_id id, struct canopy_block io,
				       struct gendisk *disk, bool last)
{
	struct canopy_inflight *slot = canopy_inflight_find(io.id);

	if (slot) {
		io.tid = slot->io.tid;
		if (last)
			canopy_inflight_release(slot);
	} else {
		canopy_disk_name(disk);
	}
	record_io(id, io);
}

static void on_merge(void *unused, PROTO_RQ)
{
	struct gendisk *disk = canopy_rq_disk(rq);

	if (disk)
		record_end(CANOPY_EVENT_block_rq_merge, describe_request(rq, disk), disk, true);
}

static void on_complete(void *unused, PROTO_RQ_COMPLETE)
{
	struct gendisk *disk = canopy_rq_disk(rq);
	struct canopy_block io;

	if (!disk)
		return;
	io = describe_request(rq, disk);
	io.partial = bytes < io.bytes;
	io.bytes = min(bytes, io.bytes);
	if (unlikely(status))
		io.error = canopy_rq_errno(status);
	record_end(CANOPY_EVENT_block_rq_complete, io, disk,
		   !io.partial && (!io.flush_step || io.op == CANOPY_OP_FLUSH));
	canopy_cause_set(CANOPY_WAKE_DISK, io.device);
}

static void on_bio_queue(void *unused, PROTO_BIO)
{
	struct gendisk *disk = canopy_bio_disk(bio);
	struct canopy_block io;

	if (!disk)
		return;
	io = describe_bio(bio, disk);
	if (io.stacked) {
		record_open(CANOPY_EVENT_block_bio_queue, io, disk, true);
		return;
	}
	io.tid = canopy_acting_tid();
	canopy_disk_name(disk);
	record_io(CANOPY_EVENT_block_bio_queue, io);
}

/* On a device with requests, this fires only for a bio that never got one. */
static void on_bio_complete(void *unused, struct request_queue *queue, struct bio *bio)
{
	const struct canopy_inflight *slot = canopy_inflight_find((unsigned long)bio);
	struct gendisk *disk = canopy_bio_disk(bio);
	struct canopy_block io;

	if (!disk)
		return;
	/* Splitting moves a bio's position on, so what it was at the start is better. */
	io = slot ? slot->io : describe_bio(bio, disk);
	io.error = blk_status_to_errno(bio->bi_status);
	record_end(CANOPY_EVENT_block_bio_complete, io, disk, true);
	canopy_cause_set(CANOPY_WAKE_DISK, io.device);
}

static void on_bio_remap(void *unused, PROTO_BIO, dev_t from_device, sector_t from_sector)
{
	struct gendisk *disk = canopy_bio_disk(bio);
	struct canopy_inflight *slot;

	/* A partition's own offset is not a layer. */
	if (!disk || from_device == canopy_bio_partition(bio))
		return;
	/* A bio that is itself passed down never completes at the upper device. */
	slot = canopy_inflight_find((unsigned long)bio);
	if (slot)
		canopy_inflight_release(slot);
	canopy_disk_name(disk);
	canopy_record(HISTORY, block_bio_remap, remap, .id = (unsigned long)bio,
		      .sector = bio->bi_iter.bi_sector + canopy_bio_partition_start(bio),
		      .from_sector = from_sector, .device = disk_devt(disk),
		      .from_device = from_device, .bytes = bio->bi_iter.bi_size);
}

static struct canopy_hook hooks[] = {
	TRACE_HOOK(block_rq_complete, on_complete), TRACE_HOOK(block_bio_complete, on_bio_complete),
	TRACE_HOOK(block_rq_merge, on_merge),	    TRACE_HOOK(block_bio_remap, on_bio_remap),
	TRACE_HOOK(block_rq_requeue, on_requeue),   TRACE_HOOK(block_rq_issue, on_issue),
	TRACE_HOOK(block_rq_insert, on_insert),	    TRACE_HOOK(block_bio_queue, on_bio_queue),
};

struct canopy_source canopy_block_source = {
	SOURCE(CANOPY_GROUP_BLOCK, hooks),
	.init = canopy_disks_init,
	.stopped = canopy_disks_abandon,
};
