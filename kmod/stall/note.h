/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What each task is about to wait for. The kernel says so just before the task
 * blocks, at a tracepoint or a function's entry; the probes there leave a note,
 * and wait.c reads it if the task does block. Only the task itself writes its
 * note, or waiter.c while it cannot run, so there is no lock. Any context.
 */
#ifndef CANOPY_NOTE_H
#define CANOPY_NOTE_H

#include "ring/clock.h"
#include "table/activity.h"

struct canopy_note {
	u32 tid;
	u32 dirtied; /* pages since dirtier.c last heard of them */

	/* From contention_begin to contention_end. */
	void *lock;
	unsigned long owner; /* its owner word at the beginning */
	u64 lock_since;

	/* From the start of a reclaim or compaction to its end. */
	u64 scope_since;

	/* For the next wait. */
	u64 next_at;
	u32 next_holder;
	u32 next_device;

	u8 lock_reason, scope_reason, next_reason; /* enum canopy_wait_reason */
	u8 spins; /* contentions under way for a spinlock at the address of @lock */
	/* scan.c's: the low bits of when a sleep began that is no stall; inverted, for a mutex. */
	u32 idle_wait;
};

extern struct canopy_note *canopy_notes;

int canopy_notes_init(void);

/* Notes that were left when the probes went off would never be taken back. */
void canopy_notes_clear(void);

void canopy_notes_exit(void);

static __always_inline struct canopy_note *canopy_note_at(const struct canopy_activity *slot)
{
	return &canopy_notes[slot - canopy_activities];
}

/* For a slot that is being given out: a task that had it before may have the same tid. */
static inline void canopy_note_forget(const struct canopy_activity *slot)
{
	WRITE_ONCE(canopy_note_at(slot)->tid, 0);
}

/* NULL if the task has left none. */
static __always_inline struct canopy_note *canopy_note_of(u32 tid)
{
	const struct canopy_activity *slot = canopy_activity_guess(tid);

	if (unlikely(READ_ONCE(slot->tid) != tid))
		slot = canopy_activity_find(tid);
	/* Pairs with canopy_own_note(). */
	return tid && slot && smp_load_acquire(&canopy_note_at(slot)->tid) == tid ?
		       canopy_note_at(slot) :
		       NULL;
}

/* The lock that the task waits for, or NULL. Where nothing tells of its end, a note is for one
 * wait. */
static __always_inline void *canopy_note_lock(const struct canopy_note *note, u64 blocked_at)
{
	void *lock = note ? smp_load_acquire(&note->lock) : NULL; /* pairs with on_contention() */

	return lock && (CANOPY_HAS_CONTENTION || READ_ONCE(note->lock_since) == blocked_at) ? lock :
											      NULL;
}

/* The current task's, made if need be. NULL in an interrupt, or if the task has no slot. */
struct canopy_note *canopy_own_note(void);

/*
 * Says, in the note and in the history, that the current task's next wait is
 * for @reason. Nothing happens in an interrupt.
 */
void canopy_note_next_wait(enum canopy_wait_reason reason, u32 holder_tid, u32 device);

/* Who stopped or froze something. The key is a process, a cgroup's id or a superblock. */
enum canopy_target {
	CANOPY_TARGET_PROCESS,
	CANOPY_TARGET_CGROUP,
	CANOPY_TARGET_SUPERBLOCK,
};

struct canopy_actor {
	u32 tid; /* 0: an interrupt or the kernel itself */
	char comm[TASK_COMM_LEN];
};

void canopy_actor_set(enum canopy_target target, u64 key);

/* False if another key has taken its place since. */
bool canopy_actor_get(enum canopy_target target, u64 key, struct canopy_actor *actor);

#endif
