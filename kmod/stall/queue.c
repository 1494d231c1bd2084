// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kprobes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "ring/clock.h"
#include "stall/queue.h"

struct period {
	u64 from, to;
};

struct queue {
	struct period kept;
	struct canopy_wait wait;
};

/* By activity slot: since when the task is known to have been on the CPU that it is on. */
static u64 *moved_at __read_mostly;
static struct queue *queues;
/* From the start of this scan's first stretch to the end of its last. */
static struct period any_kept;

int canopy_queues_init(void)
{
	moved_at = vzalloc(array_size(canopy_activity_mask + 1, sizeof(*moved_at)));
	queues = kvcalloc(nr_cpu_ids, sizeof(*queues), GFP_KERNEL);
	return moved_at && queues ? 0 : -ENOMEM;
}

void canopy_queues_exit(void)
{
	kvfree(queues);
	vfree(moved_at);
}

void canopy_queue_note_move(const struct canopy_activity *slot)
{
	if (slot)
		WRITE_ONCE(moved_at[slot - canopy_activities], canopy_clock());
}
NOKPROBE_SYMBOL(canopy_queue_note_move);

void canopy_queues_reset(void)
{
	if (any_kept.to)
		memset(queues, 0, array_size(nr_cpu_ids, sizeof(*queues)));
	any_kept = (struct period){};
}

void canopy_queue_offer(unsigned int cpu, const struct canopy_stuck_cpu *stretch)
{
	struct queue *queue = &queues[cpu];

	if (canopy_clock_span_ns(stretch->from, stretch->to) <=
	    canopy_clock_span_ns(queue->kept.from, queue->kept.to))
		return;
	queue->kept = (struct period){ stretch->from, stretch->to };
	queue->wait = (struct canopy_wait){ .reason = CANOPY_WAIT_CPU,
					    .holder = CANOPY_HOLDER_INFERRED,
					    .holder_tid = stretch->tid,
					    .holder_realtime = stretch->realtime };
	memcpy(queue->wait.holder_comm, stretch->comm, sizeof(stretch->comm));
	any_kept.from = min_not_zero(any_kept.from, stretch->from);
	any_kept.to = max(any_kept.to, stretch->to);
}

static bool shares_a_stall(const struct period *period, u64 from, u64 to)
{
	return canopy_clock_span_ns(max(from, period->from), min(to, period->to)) >=
	       CANOPY_MIN_STALL_NS;
}

bool canopy_queues_overlap(u64 from, u64 to)
{
	return any_kept.to && shares_a_stall(&any_kept, from, to);
}

bool canopy_queue_find_wait(struct canopy_sighting *sighting, const struct canopy_activity *slot)
{
	const struct queue *queue = &queues[task_cpu(sighting->task)];
	u64 from;

	smp_rmb(); /* pairs with __set_task_cpu(): whoever sees the new CPU sees when it moved */
	from = max(sighting->from, READ_ONCE(moved_at[slot - canopy_activities]));
	if (queue->wait.holder_tid == sighting->task->pid ||
	    !shares_a_stall(&queue->kept, from, sighting->to))
		return false;
	sighting->from = max(from, queue->kept.from);
	sighting->to = min(sighting->to, queue->kept.to);
	sighting->wait = queue->wait;
	return true;
}
