// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/signal.h>

#include "table/activity.h"
#include "arch/arch.h"
#include "compat.h"
#include "ring/clock.h"
#include "ring/region.h"
#include "stall/note.h"
#include "stall/queue.h"

#define TRIES 8
#define CLAIMED S32_MAX /* in a slot's tid, while it is being emptied */
#define IDLE_NS (2 * NSEC_PER_SEC)
#define WANTED_BITS 13

struct canopy_activity *canopy_activities __read_mostly;
u32 canopy_activity_mask __read_mostly;
u32 canopy_activity_byte_mask __read_mostly;
static struct canopy_table *table;
/* By a hash of the tid: in which turn of canopy_activity_age() a task without a slot last ran. */
static u8 wanted_in[1 << WANTED_BITS];
static u8 turn __read_mostly;
bool canopy_activity_followed;

/* Tids come in runs, so the later choices are spread evenly: no run can cover them all. */
static __always_inline struct canopy_activity *choice(u32 tid, u32 try)
{
	if (!try)
		return canopy_activity_guess(tid);
	return canopy_activities +
	       reciprocal_scale(hash_32(tid * TRIES + try, 32), canopy_activity_mask + 1);
}

struct canopy_activity *canopy_activity_find(u32 tid)
{
	u32 try;

	for (try = 0; tid && try < TRIES; try++)
		if (canopy_activity_tid(choice(tid, try)) == tid)
			return choice(tid, try);
	return NULL;
}
NOKPROBE_SYMBOL(canopy_activity_find);

/* Probes may be storing too. Their times are later than @since, so they win. */
static void note_state(struct canopy_activity *slot, struct task_struct *task, u64 since)
{
	enum canopy_task_state state = canopy_task_state(task);

	if (canopy_task_on_cpu(task)) {
		cmpxchg64(&slot->ran_at, 0, since);
	} else if (state == CANOPY_TASK_RUNNABLE) {
		cmpxchg64(&slot->woken_at, 0, since);
	} else {
		u32 syscall = CANOPY_NO_SYSCALL;

		/* Its stack goes as soon as it exits, which it may be doing. */
		if (!(READ_ONCE(task->flags) & (PF_EXITING | PF_NEVER_IN_USER)))
			canopy_arch_peek_syscall(task, &syscall);
		cmpxchg64(&slot->switch_word, 0,
			  canopy_switch_word(task->pid, state, task->in_iowait, 0, syscall));
		cmpxchg64(&slot->blocked_at, 0, since);
	}
}

static void forget_times(struct canopy_activity *slot)
{
	slot->waking_word = 0;
	slot->switch_word = 0;
	slot->blocked_at = 0;
	slot->woken_at = 0;
	slot->ran_at = 0;
}

/* A task is freed a grace period after its last switch, and a storm makes thousands meanwhile. */
static bool is_done_with(const struct canopy_activity *slot)
{
	u32 state = canopy_activity_switch(slot).prev_state;

	return state == CANOPY_TASK_DEAD || state == CANOPY_TASK_ZOMBIE;
}

/* Tasks of other shards may want the same slot. */
static struct canopy_activity *claim(u32 tid, bool from_the_dead)
{
	u32 try;

	for (try = 0; try < TRIES; try++) {
		struct canopy_activity *slot = choice(tid, try);
		u32 owner = smp_load_acquire(&slot->tid); /* pairs with the end of its start */

		if ((!owner || (from_the_dead && owner != CLAIMED && is_done_with(slot))) &&
		    cmpxchg(&slot->tid, owner, CLAIMED) == owner)
			return slot;
	}
	return NULL;
}

void canopy_activity_start(u32 tid, struct canopy_birth birth)
{
	struct canopy_activity *slot;

	canopy_activity_end(tid);
	slot = claim(tid, false) ?: claim(tid, true);
	if (!slot) {
		canopy_count(&table->overflowed);
		return;
	}
	WRITE_ONCE(slot->entry.born, 0);
	smp_wmb(); /* no reader takes the last owner's birth for this one's */
	forget_times(slot);
	canopy_note_forget(slot);
	canopy_queue_note_move(slot);
	slot->entry.flags = birth.flags;
	/* A probe that finds the slot, and a reader that finds it born, see it emptied. */
	smp_store_release(&slot->tid, tid);
	smp_store_release(&slot->entry.born, birth.time);
}

void canopy_activity_end(u32 tid)
{
	struct canopy_activity *slot = canopy_activity_find(tid);
	u32 owner = slot ? READ_ONCE(slot->tid) : 0;

	/* A newcomer may be taking it. */
	if (slot && (owner & ~CANOPY_THINNED) == tid &&
	    cmpxchg(&slot->tid, owner, CLAIMED) == owner) {
		WRITE_ONCE(slot->entry.born, 0);
		smp_store_release(&slot->tid, 0); /* pairs with the cmpxchg of the next claim */
	}
}

void canopy_activity_refresh(struct task_struct *task, u64 since)
{
	struct canopy_activity *slot = canopy_activity_find(task->pid);

	if (!slot)
		return;
	if (slot->entry.born <= since) {
		slot->entry.flags = CANOPY_ENTRY_PREEXISTING;
		WRITE_ONCE(slot->entry.born, since);
	}
	note_state(slot, task, slot->entry.born);
}

void canopy_activity_wanted(u32 tid)
{
	u8 *cell = &wanted_in[hash_32(tid, WANTED_BITS)];

	if (READ_ONCE(*cell) != READ_ONCE(turn))
		WRITE_ONCE(*cell, READ_ONCE(turn));
}
NOKPROBE_SYMBOL(canopy_activity_wanted);

void canopy_activity_age(void)
{
	WRITE_ONCE(turn, turn + 1);
}

bool canopy_activity_is_idle(u32 tid)
{
	const struct canopy_activity *slot = canopy_activity_find(tid);
	u64 blocked_at;
	u32 state;

	if (!READ_ONCE(canopy_activity_followed))
		return false;
	if (!slot)
		return (u8)(READ_ONCE(turn) - READ_ONCE(wanted_in[hash_32(tid, WANTED_BITS)])) > 1;
	blocked_at = READ_ONCE(slot->blocked_at);
	state = canopy_activity_switch(slot).prev_state;
	return (state == CANOPY_TASK_SLEEPING || state == CANOPY_TASK_IDLE) &&
	       blocked_at > max(READ_ONCE(slot->woken_at), READ_ONCE(slot->ran_at)) &&
	       canopy_clock_span_ns(blocked_at, canopy_clock()) >= IDLE_NS;
}

void canopy_activity_forget_times(void)
{
	struct canopy_activity *slot;

	WRITE_ONCE(canopy_activity_followed, false);
	for (slot = canopy_activities; slot <= canopy_activities + canopy_activity_mask; slot++) {
		forget_times(slot);
		if (canopy_activity_is_thinned(slot))
			canopy_activity_set_thinned(slot, canopy_activity_tid(slot), false);
		cond_resched();
	}
}

void canopy_activity_clear(void)
{
	memset(canopy_activities, 0, (size_t)table->capacity * sizeof(*canopy_activities));
}

int canopy_activity_init(unsigned int tasks)
{
	BUILD_BUG_ON(sizeof(struct canopy_activity) !=
		     sizeof(struct canopy_entry) + sizeof(struct canopy_activity_entry));
	table = canopy_table_add(CANOPY_TABLE_activity, sizeof(struct canopy_activity_entry),
				 rounddown_pow_of_two(tasks));
	if (!table)
		return -ENOMEM;
	turn = 2;
	canopy_activities = (void *)(table + 1);
	canopy_activity_mask = table->capacity - 1;
	canopy_activity_byte_mask = canopy_activity_mask * sizeof(*canopy_activities);
	return 0;
}
