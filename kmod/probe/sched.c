// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sched group. Switches and wake-ups are most of all events, so each has a
 * path with no call in it, and leaves anything unusual to a tail call. Both run
 * with preemption off, under the scheduler's locks.
 */
#include <linux/binfmts.h>
#include <linux/mm.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "table/activity.h"
#include "probe/cause.h"
#include "compat.h"
#include "ring/record.h"
#include "control/sources.h"
#include "probe/stack.h"
#include "probe/storm.h"
#include "stall/queue.h"
#include "stall/wait.h"

/* The activity slot of the task that last got this CPU, or else any: its tid is always checked. */
#define running_slot canopy_rings[CANOPY_RING_HISTORY].running

static __always_inline void note_running(struct canopy_activity *slot, u64 time)
{
	raw_cpu_write(running_slot, slot);
	WRITE_ONCE(slot->ran_at, time);
}

/* Until a CPU is followed again, its switches take the slow path, whatever its task's slot says. */
static __always_inline void forget_running_if_thinned(void)
{
	static struct canopy_activity no_slot = { .tid = CANOPY_THINNED };

	if (canopy_storm_has_cpu())
		raw_cpu_write(running_slot, &no_slot);
}

static __always_inline void note_blocked(struct canopy_activity *slot, u64 word, u64 time)
{
	WRITE_ONCE(slot->switch_word, word);
	smp_store_release(&slot->blocked_at, time); /* whoever sees the time sees how */
}

/* @waker is the upper half of a sched_waking's first word. */
static __always_inline void note_woken(struct canopy_activity *slot, u32 waker, u64 time)
{
	WRITE_ONCE(slot->waking_word, waker);
	smp_store_release(&slot->woken_at, time); /* whoever sees the time sees by whom */
}

static noinline void switch_slowly(u64 word)
{
	struct canopy_switch change = canopy_switch_of(word);
	struct canopy_activity *prev = canopy_activity_find(change.prev_tid);
	struct canopy_activity *next = canopy_activity_find(change.next_tid);
	u64 time = canopy_storm_has_cpu() || canopy_activity_is_thinned(next) ?
			   canopy_storm_switch(word, prev, next) :
			   canopy_record_words(CANOPY_EVENT_sched_switch, word, 0);

	if (next)
		note_running(next, time);
	else if (change.next_tid)
		canopy_activity_wanted(change.next_tid);
	forget_running_if_thinned();
	if (prev && change.prev_state != CANOPY_TASK_RUNNABLE &&
	    change.prev_state != CANOPY_TASK_PREEMPTED)
		note_blocked(prev, word, time);
}
NOKPROBE_SYMBOL(switch_slowly);

static __always_inline void write_switch(u64 word, struct canopy_activity *prev, bool blocks,
					 struct canopy_activity *next, bool runs)
{
	struct canopy_slot slot = {};

	if (unlikely(!canopy_try(CANOPY_RING_HISTORY, sizeof(word), &slot)))
		return switch_slowly(word);
	slot.header[1] = word;
	canopy_ring_commit(&slot, CANOPY_EVENT_sched_switch);
	if (blocks)
		note_blocked(prev, word, slot.time);
	if (runs)
		note_running(next, slot.time);
}

static __always_inline void record_switch(u64 word, u32 prev_tid, u32 next_tid, bool blocks)
{
	struct canopy_activity *prev = blocks ? raw_cpu_read(running_slot) : NULL, *next;

	/* A thinned CPU has no running slot. */
	if (unlikely(blocks ? prev->tid != prev_tid : canopy_storm_has_cpu()))
		return switch_slowly(word);
	/* Every CPU's idle task has tid 0: they must not share a slot. */
	if (!next_tid)
		return write_switch(word, prev, blocks, NULL, false);
	next = canopy_activity_guess(next_tid);
	if (unlikely(next->tid != next_tid))
		return switch_slowly(word);
	write_switch(word, prev, blocks, next, true);
}

static __always_inline u32 syscall_of(struct task_struct *task)
{
	return unlikely(task->flags & PF_NEVER_IN_USER) ? CANOPY_NO_SYSCALL :
							  canopy_arch_syscall(task);
}

/* Any wait but a plain sleep may have a reason, which goes into the history before it. */
static noinline void switch_to_wait(struct task_struct *prev, u32 next_tid)
{
	enum canopy_task_state state = canopy_task_state(prev);
	bool blocks = state != CANOPY_TASK_RUNNABLE;

	if (blocks && state != CANOPY_TASK_IDLE)
		canopy_wait_begins(prev, state);
	record_switch(canopy_switch_word(prev->pid, state, blocks && prev->in_iowait, next_tid,
					 blocks ? syscall_of(prev) : CANOPY_NO_SYSCALL),
		      prev->pid, next_tid, blocks);
}
NOKPROBE_SYMBOL(switch_to_wait);

static __always_inline void switch_still_runnable(bool preempt, u32 prev_tid, u32 next_tid)
{
	record_switch(canopy_switch_word(prev_tid,
					 preempt ? CANOPY_TASK_PREEMPTED : CANOPY_TASK_RUNNABLE, 0,
					 next_tid, CANOPY_NO_SYSCALL),
		      0, next_tid, false);
}

static noinline void switch_otherwise(void *unused, bool preempt, struct task_struct *prev,
				      struct task_struct *next)
{
	if (preempt || !canopy_task_raw_state(prev))
		switch_still_runnable(preempt, prev->pid, next->pid);
	else
		switch_to_wait(prev, next->pid);
}
NOKPROBE_SYMBOL(switch_otherwise);

static void on_switch(void *unused, PROTO_SWITCH)
{
	u32 prev_tid, next_tid;

	/* The last three flags share a word, so they are one test. */
	if (unlikely(preempt) ||
	    unlikely(!(data_race(canopy_task_state_field(prev)) & TASK_INTERRUPTIBLE)) ||
	    unlikely(prev->in_iowait || canopy_task_frozen(prev) || canopy_task_in_memstall(prev)))
		return switch_otherwise(unused, preempt, prev, next);
	prev_tid = prev->pid;
	next_tid = next->pid;
	record_switch(
		canopy_switch_word(prev_tid, CANOPY_TASK_SLEEPING, 0, next_tid, syscall_of(prev)),
		prev_tid, next_tid, true);
}
NOKPROBE_SYMBOL(on_switch);

static noinline void waking_slowly(u32 waker, const struct task_struct *task, u64 source)
{
	struct canopy_activity *slot = canopy_activity_find(task->pid);
	u64 time;

	if (canopy_activity_is_thinned(slot) && canopy_storm_takes_waking(task, slot))
		time = canopy_clock();
	else
		time = canopy_record_words(CANOPY_EVENT_sched_waking,
					   (task->pid | (u32)task->prio << 22) | (u64)waker << 32,
					   source);
	if (slot)
		note_woken(slot, waker, time);
}
NOKPROBE_SYMBOL(waking_slowly);

static __always_inline bool try_waking(struct canopy_activity *activity, u32 tid, u32 words,
				       struct canopy_slot *slot)
{
	return likely(activity->tid == tid) &&
	       canopy_try(CANOPY_RING_HISTORY, words * CANOPY_WORD, slot);
}

/* A struct canopy_waking from its parts, but for a second word. */
static __always_inline void finish_waking(struct canopy_activity *activity, u32 tid, int prio,
					  u32 waker, const struct canopy_slot *slot)
{
	u32 *halves = canopy_body(slot);

	WRITE_ONCE(halves[0], tid | (u32)prio << 22);
	WRITE_ONCE(halves[1], waker);
	canopy_ring_commit(slot, CANOPY_EVENT_sched_waking);
	note_woken(activity, waker, slot->time);
}

static __always_inline u32 waker_half(u32 tid, enum canopy_context context,
				      enum canopy_wake_cause cause)
{
	return tid | context << 22 | cause << 24;
}

static noinline void waking_for_any_cause(void *unused, const struct task_struct *task)
{
	struct canopy_cause cause = in_task() ? canopy_cause_in_task(task) : canopy_cause_get();
	u32 waker = waker_half(in_task() && !cause.kind ? current->pid : 0, canopy_context(),
			       cause.kind);
	u64 source = cause.kind == CANOPY_WAKE_FLOW ? cause.source :
		     cause.kind == CANOPY_WAKE_DISK ? (u64)cause.source << 32 :
						      0;
	struct canopy_activity *activity = canopy_activity_guess(task->pid);
	struct canopy_slot slot = {};

	if (unlikely(!try_waking(activity, task->pid, source ? 2 : 1, &slot)))
		return waking_slowly(waker, task, source);
	if (source)
		slot.header[2] = source;
	finish_waking(activity, task->pid, task->prio, waker, &slot);
}
NOKPROBE_SYMBOL(waking_for_any_cause);

/* On a server, most are for a segment. */
static noinline void waking_in_interrupt(void *unused, const struct task_struct *task)
{
	u32 tid = task->pid;
	struct canopy_activity *activity = canopy_activity_guess(tid);
	struct canopy_slot slot = {};

	if ((preempt_count() & (NMI_MASK | HARDIRQ_MASK)) || !in_serving_softirq() ||
	    !canopy_cause_is_flow() || !try_waking(activity, tid, 2, &slot))
		return waking_for_any_cause(unused, task);
	slot.header[2] = raw_cpu_read(canopy_causes.flow);
	finish_waking(activity, tid, task->prio,
		      waker_half(0, CANOPY_CONTEXT_SOFTIRQ, CANOPY_WAKE_FLOW), &slot);
}
NOKPROBE_SYMBOL(waking_in_interrupt);

static void on_waking(void *unused, struct task_struct *task)
{
	struct canopy_activity *activity;
	struct canopy_slot slot = {};
	u32 tid;

	/* This is also true in a task that has soft interrupts off. */
	if (irq_count())
		return waking_in_interrupt(unused, task);
	tid = task->pid;
	activity = canopy_activity_guess(tid);
	if (unlikely(!try_waking(activity, tid, 1, &slot)))
		return waking_slowly(current->pid, task, 0);
	finish_waking(activity, tid, task->prio, current->pid, &slot);
}
NOKPROBE_SYMBOL(on_waking);

/* Any context. */
static void on_migrate(void *unused, struct task_struct *task, int to)
{
	if (to != task_cpu(task))
		canopy_queue_note_move(canopy_activity_find(task->pid));
	if (!canopy_storm_takes_event(task->pid))
		canopy_record(HISTORY, sched_migrate_task, migrate, .tid = task->pid,
			      .orig_cpu = task_cpu(task), .dest_cpu = to);
}

/* Task context, as are the rest. */
static void on_new(void *unused, struct task_struct *task)
{
	struct canopy_activity *slot = canopy_activity_find(task->pid);

	if (!canopy_storm_takes_fork(task->pid))
		canopy_record(HISTORY, sched_process_fork, fork, .parent_tid = current->pid,
			      .child_tid = task->pid);
	forget_running_if_thinned();
	if (slot)
		note_woken(slot, current->pid, canopy_clock());
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_tid,
		    struct linux_binprm *program)
{
	struct canopy_exec exec = {
		.tid = task->pid,
		.old_tid = old_tid,
		.filename_size = strnlen(program->filename, CANOPY_TEXT_MAX),
	};

	if (!canopy_storm_takes_event(task->pid))
		canopy_record_tailed(CANOPY_RING_HISTORY, CANOPY_EVENT_sched_process_exec, &exec,
				     sizeof(exec), program->filename, exec.filename_size);
}

static void on_exit(void *unused, PROTO_EXIT)
{
	if (!canopy_storm_takes_event(task->pid))
		canopy_record(HISTORY, sched_process_exit, exit, .tid = task->pid,
			      .status = task->exit_code);
}

static void on_rename(void *unused, struct task_struct *task, const char *comm)
{
	struct canopy_rename rename = { .tid = task->pid };

	if (canopy_storm_takes_event(task->pid))
		return;
	strscpy_pad(rename.oldcomm, task->comm, sizeof(rename.oldcomm));
	strscpy_pad(rename.newcomm, comm, sizeof(rename.newcomm));
	canopy_record_tailed(CANOPY_RING_HISTORY, CANOPY_EVENT_task_rename, &rename, sizeof(rename),
			     "", 0);
}

static struct canopy_hook hooks[] = {
	TRACE_HOOK(sched_switch, on_switch),	    TRACE_HOOK(sched_waking, on_waking),
	TRACE_HOOK(sched_migrate_task, on_migrate), TRACE_HOOK(sched_wakeup_new, on_new),
	TRACE_HOOK(sched_process_exec, on_exec),    TRACE_HOOK(sched_process_exit, on_exit),
	TRACE_HOOK(task_rename, on_rename),
};

static int init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(running_slot, cpu) = canopy_activities;
	return canopy_storm_init();
}

static void stopped(void)
{
	canopy_storm_clear();
	canopy_activity_forget_times();
}

struct canopy_source canopy_sched_source = {
	SOURCE(CANOPY_GROUP_SCHED, hooks),
	.init = init,
	.started = canopy_tasks_note_states,
	.stopped = stopped,
};

/* The outgoing task is still current here, with its own stack and mm. */
static void on_leaving_cpu(void *unused, PROTO_SWITCH)
{
	if (prev->pid && !prev->exit_state)
		canopy_stack_record((struct canopy_stack_order){ .id = CANOPY_EVENT_offcpu,
								 .ring = CANOPY_RING_BULK },
				    &(struct canopy_sample){}, NULL);
}
NOKPROBE_SYMBOL(on_leaving_cpu);

static struct canopy_hook offcpu_hooks[] = {
	TRACE_HOOK(sched_switch, on_leaving_cpu),
};

struct canopy_source canopy_offcpu_source = { SOURCE(CANOPY_GROUP_OFFCPU, offcpu_hooks) };
