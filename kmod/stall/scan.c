// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread that looks at every task about ten times a second, and finds those
 * that wait against their will. So a short wait costs nothing more, a wait that
 * never ends is found too, and a run of short ones is seen by sampling.
 *
 * A task that is asleep by choice costs a look at its activity slot. The scans
 * are spaced by the work that they did, so that they take a small part of one CPU
 * however many tasks there are.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/freezer.h>
#include <linux/kthread.h>
#include <linux/random.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <asm/unistd.h>

#include "control/sources.h"
#include "stall/culprit.h"
#include "stall/dirtier.h"
#include "stall/episode.h"
#include "stall/keep.h"
#include "stall/note.h"
#include "stall/queue.h"
#include "stall/scan.h"

#define PERIOD_US (100 * USEC_PER_MSEC)
#define CLOSE_PERIOD_US (25 * USEC_PER_MSEC)
/* What each task adds to the period, and each that is examined. */
#define TASK_US 10
#define EXAMINED_US 500
/* An episode ends when it has been missed for this many scans. */
#define PATIENCE_SCANS 4
#define MIN_PATIENCE_NS (300 * NSEC_PER_MSEC)
/* A task that has slept for less than this is not looked at, unless it may want a lock. */
#define MIN_SLEEP_NS (50 * NSEC_PER_MSEC)
/* A CPU counts as stolen from if the hypervisor took this part of the time. */
#define STEAL_PART 4

struct cpu_view {
	u64 steal_ns; /* in all */
	u64 stolen_ns; /* since the last scan */
	u32 tid, last_tid; /* the task that this scan, and the one before, found on it */
};

static struct task_struct *thread;
static struct cpu_view *cpus;
static u64 last_began, began, elapsed_ns;
static unsigned int examined;

static void see(struct canopy_sighting *sighting)
{
	const struct canopy_wait *wait = &sighting->wait;

	canopy_episode_see(sighting);
	/* The history has no other word of who holds a futex, or of a lock that changed hands. */
	if (canopy_reason_is_lock(wait->reason) && wait->holder_tid)
		canopy_wait_record(sighting->task->pid, wait, 0, true);
}

static void examine_blocked(struct canopy_sighting *sighting, const struct canopy_activity *slot)
{
	u32 *idle_wait = &canopy_note_at(slot)->idle_wait;
	u32 is_idle = sighting->from, is_for_mutex = ~is_idle;

	canopy_wait_examine(sighting->task, &sighting->wait);
	if (READ_ONCE(slot->blocked_at) != sighting->from ||
	    READ_ONCE(slot->woken_at) > sighting->from)
		return;
	if (sighting->wait.reason == CANOPY_WAIT_FUTEX)
		WRITE_ONCE(*idle_wait, is_for_mutex);
	if (sighting->wait.reason || sighting->left.prev_state != CANOPY_TASK_SLEEPING ||
	    (canopy_call_reaps_io(sighting->left.prev_syscall) &&
	     canopy_has_io(sighting->task->pid)))
		see(sighting);
	/*
	 * A mutex has no owner until the next has got a CPU. So a wait that was seen to be for one
	 * still is, and a young wait may be.
	 */
	else if (READ_ONCE(*idle_wait) != is_for_mutex &&
		 (canopy_clock_span_ns(sighting->from, sighting->to) >= CANOPY_MIN_STALL_NS ||
		  ((sighting->from ^ sighting->to) & CANOPY_TIME_NS)))
		WRITE_ONCE(*idle_wait, is_idle);
}

/* @queued is the part of this wait in which one task is known to have kept the CPU, or NULL. */
static void examine_runnable(struct canopy_sighting *sighting, const struct canopy_activity *slot,
			     const struct canopy_sighting *queued)
{
	struct task_struct *task = sighting->task;
	struct cpu_view *cpu = &cpus[task_cpu(task)];
	struct canopy_wait *wait = &sighting->wait;
	u64 woken_at = READ_ONCE(slot->woken_at), ran_at = READ_ONCE(slot->ran_at);

	sighting->left = (struct canopy_switch){ .prev_syscall = CANOPY_NO_SYSCALL };
	sighting->token = max(woken_at, ran_at);
	/* When a task was preempted is not kept. */
	sighting->from = woken_at > ran_at ? woken_at : sighting->to;
	canopy_wait_examine(task, wait);
	if (wait->reason == CANOPY_WAIT_CPU && queued && ran_at < queued->to) {
		*wait = queued->wait;
		sighting->from = min(sighting->from, queued->from);
	} else if (wait->reason == CANOPY_WAIT_CPU) {
		rcu_read_lock();
		if (cpu->last_tid != task->pid)
			canopy_wait_set_holder(wait, canopy_task_of(cpu->tid ?: cpu->last_tid),
					       CANOPY_HOLDER_INFERRED);
		rcu_read_unlock();
		/* Taking turns is ordinary. A stall is to get no turn at all. */
		if (canopy_clock_span_ns(sighting->token, sighting->to) < CANOPY_MIN_STALL_NS)
			return;
	} else if (wait->reason != CANOPY_WAIT_CPU_QUOTA) {
		cpu->tid = task->pid;
		/* It is on its CPU, and may leave that reason and come back without a switch. */
		sighting->token = sighting->from = sighting->to;
		if (!wait->reason && cpu->stolen_ns > elapsed_ns / STEAL_PART) {
			wait->reason = CANOPY_WAIT_STEAL;
			sighting->from = last_began;
			sighting->stands_for_ns = min(cpu->stolen_ns, elapsed_ns);
			canopy_wait_record(task->pid, wait, sighting->stands_for_ns, true);
		}
	}
	if (wait->reason)
		see(sighting);
}

static bool may_be_stalled(const struct canopy_activity *slot,
			   const struct canopy_sighting *sighting)
{
	switch (sighting->left.prev_state) {
	case CANOPY_TASK_BLOCKED:
	case CANOPY_TASK_STOPPED:
	case CANOPY_TASK_TRACED:
		return true;
	case CANOPY_TASK_SLEEPING:
		return READ_ONCE(canopy_note_at(slot)->idle_wait) != (u32)sighting->from &&
		       (sighting->left.prev_syscall == __NR_futex ||
			READ_ONCE(canopy_note_at(slot)->next_reason) == CANOPY_WAIT_POLLED_LOCK ||
			canopy_clock_span_ns(sighting->from, sighting->to) >= MIN_SLEEP_NS);
	default:
		return false;
	}
}

/* A long wait that began and ended between two scans: its stack has gone, but not its length. */
static bool was_missed(const struct canopy_sighting *sighting, u64 woken_at)
{
	return sighting->left.prev_state == CANOPY_TASK_BLOCKED && sighting->from > last_began &&
	       canopy_clock_span_ns(sighting->from, woken_at) >= CANOPY_MIN_STALL_NS;
}

static void look_at(u32 tid)
{
	const struct canopy_activity *slot = canopy_activity_find(tid);
	struct canopy_sighting sighting = { .stands_for_ns = elapsed_ns };
	struct canopy_sighting queued = { .stands_for_ns = elapsed_ns,
					  .left.prev_syscall = CANOPY_NO_SYSCALL };
	bool blocked, suspect, was_queued;
	u64 woken_at, ran_at;

	if (!slot || tid == current->pid)
		return;
	/* Pairs with note_blocked(). */
	sighting.token = sighting.from = smp_load_acquire(&slot->blocked_at);
	sighting.to = max(began, sighting.from);
	sighting.left = canopy_activity_switch(slot);
	woken_at = READ_ONCE(slot->woken_at);
	ran_at = READ_ONCE(slot->ran_at);
	blocked = sighting.from > max(woken_at, ran_at);
	suspect = !blocked || may_be_stalled(slot, &sighting);
	/* The last time in which it is known to have been runnable throughout. */
	queued.from = blocked ? woken_at : max(woken_at, sighting.from);
	queued.to = blocked ? sighting.from : began;
	was_queued = queued.to > last_began && canopy_queues_overlap(queued.from, queued.to);
	if (!suspect && !was_queued)
		return;
	queued.task = sighting.task = canopy_task_get(tid);
	if (!sighting.task)
		return;
	was_queued = was_queued && canopy_queue_find_wait(&queued, slot);
	examined += suspect || was_queued;
	if (!blocked && was_missed(&sighting, woken_at)) {
		struct canopy_sighting missed = sighting;

		missed.to = woken_at;
		missed.ended = true;
		canopy_episode_see(&missed);
	}
	if (was_queued && ran_at >= queued.to)
		canopy_episode_see_past_queue(&queued);
	if (blocked && suspect)
		examine_blocked(&sighting, slot);
	else if (!blocked &&
		 (canopy_task_on_cpu(sighting.task) || canopy_task_is_queued(sighting.task) ||
		  canopy_task_throttled(sighting.task)))
		examine_runnable(&sighting, slot, was_queued ? &queued : NULL);
	put_task_struct(sighting.task);
}

static void look_at_cpus(void)
{
	static struct canopy_stuck_cpu stuck;
	unsigned int number;

	canopy_queues_reset();
	for_each_possible_cpu(number) {
		struct cpu_view *cpu = &cpus[number];
		u64 steal_ns = canopy_cpu_steal_ns(number);

		cpu->stolen_ns = steal_ns - cpu->steal_ns;
		cpu->steal_ns = steal_ns;
		cpu->last_tid = cpu->tid;
		cpu->tid = 0;
		if (canopy_cpu_take_stuck(number, &stuck)) {
			canopy_episode_see_stuck(&stuck);
			canopy_queue_offer(number, &stuck);
		}
		if (canopy_cpu_take_realtime(number, &stuck))
			canopy_queue_offer(number, &stuck);
	}
}

/* Gives the number of tasks. The pids are walked by number, so the walk can pause anywhere. */
static unsigned int look_at_tasks(void)
{
	unsigned int count = 0;
	int tid;

	for (tid = 1;; tid++, count++) {
		bool found;

		rcu_read_lock();
		found = idr_get_next(&init_pid_ns.idr, &tid);
		rcu_read_unlock();
		if (!found)
			return count;
		look_at(tid);
		cond_resched();
	}
}

/* Gives the microseconds until the next one. */
static u32 scan(void)
{
	unsigned int tasks;
	bool closely;
	u32 us;

	last_began = began;
	began = canopy_clock();
	elapsed_ns = canopy_clock_span_ns(last_began, began);
	examined = 0;
	canopy_culprits_reset();
	canopy_dirtiers_publish();
	look_at_cpus();
	tasks = look_at_tasks();
	closely = canopy_episodes_settle(began,
					 max_t(u64, MIN_PATIENCE_NS, PATIENCE_SCANS * elapsed_ns));
	us = max_t(u32, closely ? CLOSE_PERIOD_US : PERIOD_US,
		   tasks * TASK_US + examined * EXAMINED_US);
	/* A steady period would keep in step with a CPU quota's, and see all of it or none. */
	return us - us / 4 + get_random_u32() % (us / 2);
}

static int run(void *unused)
{
	bool was_frozen;

	set_freezable();
	look_at_cpus();
	began = canopy_clock();
	while (!kthread_freezable_should_stop(&was_frozen)) {
		unsigned long timeout = usecs_to_jiffies(PERIOD_US);

		/* Every task was blocked while the machine slept, and some still are. */
		if (was_frozen)
			began = canopy_clock();
		else
			timeout = usecs_to_jiffies(scan());
		/* Interruptible, so that the freezer can wake it. */
		set_current_state(TASK_INTERRUPTIBLE);
		if (!kthread_should_stop())
			canopy_schedule_timeout_hard(timeout);
		__set_current_state(TASK_RUNNING);
	}
	canopy_episodes_settle(canopy_clock(), 0);
	return 0;
}

/* Also each second, which tries again if there was no memory for the thread. */
static void start_scanning(void)
{
	if (thread)
		return;
	thread = kthread_run(run, NULL, "canopy/stalls");
	if (IS_ERR(thread)) {
		pr_warn_ratelimited("cannot start the thread that finds stalls: error %ld\n",
				    PTR_ERR(thread));
		thread = NULL;
	}
}

static void started(u64 since)
{
	start_scanning();
}

/* Without the probes, waits would seem to go on. And the thread writes other sources' tables. */
static void stop_scanning(void)
{
	if (thread)
		kthread_stop(thread);
	thread = NULL;
}

static int init(void)
{
	cpus = kcalloc(nr_cpu_ids, sizeof(*cpus), GFP_KERNEL);
	if (!cpus)
		return -ENOMEM;
	if (canopy_notes_init() || canopy_queues_init())
		return -ENOMEM;
	return canopy_stalls_init() ?: canopy_episodes_init();
}

void canopy_scan_exit(void)
{
	canopy_episodes_exit();
	canopy_queues_exit();
	canopy_notes_exit();
	kfree(cpus);
}

struct canopy_source canopy_scan_source = {
	.groups = CANOPY_GROUP_SCHED,
	.init = init,
	.started = started,
	.upkeep = start_scanning,
	.stopping = stop_scanning,
	.stopped = canopy_notes_clear,
};
