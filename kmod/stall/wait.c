// SPDX-License-Identifier: GPL-2.0-only
#include "ring/record.h"
#include "stall/dirtier.h"
#include "stall/note.h"
#include "stall/wait.h"

/* Reading ahead refaults many pages at once, and the task waits for them one after another. */
#define REFAULT_LASTS_NS (250 * NSEC_PER_MSEC)

void canopy_wait_set_holder(struct canopy_wait *wait, const struct task_struct *holder,
			    enum canopy_holder status)
{
	if (!holder)
		return;
	wait->holder_tid = holder->pid;
	wait->holder = status;
	wait->holder_realtime = canopy_task_is_realtime(holder);
	canopy_copy_comm(wait->holder_comm, holder);
}
NOKPROBE_SYMBOL(canopy_wait_set_holder);

void canopy_wait_from_next(struct task_struct *task, const struct canopy_note *note,
			   struct canopy_wait *wait)
{
	wait->reason = READ_ONCE(note->next_reason);
	wait->device = READ_ONCE(note->next_device);
	canopy_wait_set_holder(wait, canopy_task_of(READ_ONCE(note->next_holder)),
			       CANOPY_HOLDER_SEEN);
	if (wait->reason == CANOPY_WAIT_IO_MAX)
		wait->cgroup = canopy_task_io_cgroup(task);
	else if (wait->reason == CANOPY_WAIT_DIRTY_PAGES)
		canopy_top_dirtier(CANOPY_ANY_DEVICE, wait);
}
NOKPROBE_SYMBOL(canopy_wait_from_next);

static bool is_refault(enum canopy_wait_reason reason)
{
	return reason == CANOPY_WAIT_REFAULT || reason == CANOPY_WAIT_SWAP_IN;
}

/* The reasons that hold for as long as the task is in some state or function. */
static bool has_standing_reason(struct task_struct *task, enum canopy_task_state state,
				const struct canopy_note *note, u64 blocked_at,
				struct canopy_wait *wait)
{
	void *lock = canopy_note_lock(note, blocked_at);

	if (canopy_wait_for_stop(task, state, wait))
		return true;
	if (lock)
		canopy_wait_for_lock(task, note, lock, wait);
	else if (note && READ_ONCE(note->scope_since))
		canopy_wait_for_memory(task, READ_ONCE(note->scope_reason), wait);
	else if (note && task->in_iowait && is_refault(READ_ONCE(note->next_reason)) &&
		 canopy_clock_span_ns(READ_ONCE(note->next_at), blocked_at) < REFAULT_LASTS_NS)
		canopy_wait_for_memory(task, READ_ONCE(note->next_reason), wait);
	else if (canopy_task_in_memstall(task) && !(task->flags & PF_KTHREAD))
		canopy_wait_for_memory(
			task, task->in_iowait ? CANOPY_WAIT_REFAULT : CANOPY_WAIT_RECLAIM, wait);
	return wait->reason;
}
NOKPROBE_SYMBOL(has_standing_reason);

/* A task that has left a note may well do something else, and wait for that instead. */
static bool next_wait_fits(struct task_struct *task, enum canopy_wait_reason reason, u32 syscall)
{
	switch (reason) {
	case CANOPY_WAIT_DIRTY_PAGES:
		return task->in_iowait;
	case CANOPY_WAIT_IO_MAX:
		return task->in_iowait || canopy_call_reaps_io(syscall);
	case CANOPY_WAIT_POLLED_LOCK:
#ifdef __NR_select
		if (syscall == __NR_select)
			return true;
#endif
		return syscall == __NR_nanosleep || syscall == __NR_clock_nanosleep ||
		       syscall == __NR_pselect6;
	default:
		return reason && !is_refault(reason);
	}
}

void canopy_wait_of(struct task_struct *task, struct canopy_wait *wait)
{
	const struct canopy_activity *slot = canopy_activity_find(task->pid);
	const struct canopy_note *note = canopy_note_of(task->pid);
	enum canopy_task_state state = canopy_task_state(task);
	u32 syscall;

	*wait = (struct canopy_wait){};
	if (!slot || has_standing_reason(task, state, note, READ_ONCE(slot->blocked_at), wait) ||
	    state == CANOPY_TASK_RUNNABLE)
		return;
	syscall = canopy_activity_switch(slot).prev_syscall;
	if (note && READ_ONCE(note->next_at) > READ_ONCE(slot->woken_at) &&
	    next_wait_fits(task, READ_ONCE(note->next_reason), syscall))
		canopy_wait_from_next(task, note, wait);
	else if (syscall == __NR_futex)
		canopy_wait_for_futex(task, wait);
	else if (syscall == __NR_connect && state == CANOPY_TASK_SLEEPING)
		wait->reason = CANOPY_WAIT_CONNECT;
}
NOKPROBE_SYMBOL(canopy_wait_of);

/* Under the run queue's lock. */
void canopy_wait_begins(struct task_struct *task, enum canopy_task_state state)
{
	const struct canopy_note *note = canopy_note_of(task->pid);
	struct canopy_wait wait = {};

	rcu_read_lock();
	if (has_standing_reason(task, state, note, note && note->next_reason ? canopy_clock() : 0,
				&wait))
		canopy_wait_record(task->pid, &wait, 0, false);
	rcu_read_unlock();
}
NOKPROBE_SYMBOL(canopy_wait_begins);

void canopy_wait_record(u32 tid, const struct canopy_wait *wait, u64 duration_ns, bool sampled)
{
	struct canopy_reason record = {
		.tid = tid,
		.reason = wait->reason,
		.holder = wait->holder,
		.sampled = sampled,
		.holder_tid = wait->holder_tid,
		.lock = wait->lock,
		.duration_ns = duration_ns,
		.cgroup = wait->cgroup,
		.device = wait->device,
	};
	/* A contended lock is by far the commonest, and needs only the first two words. */
	size_t size = duration_ns || wait->cgroup || wait->device ?
			      sizeof(record) :
			      offsetof(struct canopy_reason, duration_ns);

	canopy_record_tailed(CANOPY_RING_HISTORY, CANOPY_EVENT_wait_reason, &record, size, "", 0);
}
NOKPROBE_SYMBOL(canopy_wait_record);

bool canopy_task_is_still(struct task_struct *task)
{
	enum canopy_task_state state = canopy_task_state(task);

	/* The order is that of try_to_wake_up(): the state, then the queue, then the CPU. */
	smp_rmb();
	if (state == CANOPY_TASK_RUNNABLE || canopy_task_is_queued(task))
		return false;
	smp_rmb(); /* as above */
	if (canopy_task_on_cpu(task))
		return false;
	/* It may have been on its way to die when its state was read, so that is read again. */
	smp_rmb();
	return !(canopy_task_raw_state(task) & TASK_DEAD);
}

/* A wake-up needs pi_lock, so while that is held the stack neither changes nor goes. */
void canopy_wait_frames(struct task_struct *task, u64 *frames, unsigned int count)
{
	memset(frames, 0, count * sizeof(*frames));
	raw_spin_lock_irq(&task->pi_lock);
	if (canopy_task_is_still(task))
		canopy_arch_task_frames(task, frames, count);
	raw_spin_unlock_irq(&task->pi_lock);
}
