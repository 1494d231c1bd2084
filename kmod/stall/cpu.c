// SPDX-License-Identifier: GPL-2.0-only
/*
 * Why a task is kept from a CPU. The tracepoints for interrupts and preemption
 * being off are in few kernels, and cost a lot there. But a busy CPU has a timer
 * every few milliseconds: one that comes late was held off, and one that finds the
 * same task still asked to leave the CPU shows that it cannot be preempted.
 */
#include <linux/kernel_stat.h>
#include <asm/irq_regs.h>
#include <trace/events/timer.h>

#include "compat.h"
#include "control/sources.h"
#include "stall/cpu.h"
#include "stall/note.h"
#include "stall/wait.h"

#define MIN_STUCK_NS (50 * NSEC_PER_MSEC)
/* After handlers that took too long, the kernel puts off the next timer by up to this. */
#define HANG_DELAY_NS (100 * NSEC_PER_MSEC)

struct stretch {
	bool frames_in_softirq;
	unsigned int lead; /* by how many sightings that context is ahead of the other */

	u32 version; /* of what follows; odd while it changes */
	u64 steal_ns; /* when the stretch was found */
	struct canopy_stuck_cpu stuck;

	u32 taken_version; /* the scan's */
};

struct watch {
	u64 timer_at; /* the last timer's interrupt */
	u64 resched_since; /* 0, or since when the task has been asked to leave */
	u64 resched_ran_at; /* when that task got the CPU */
	/* A real-time task can also be stuck, for a part of its run. */
	struct stretch stuck, realtime;
};

static DEFINE_PER_CPU(struct watch, watches);

u64 canopy_cpu_steal_ns(unsigned int cpu)
{
	return READ_ONCE(kcpustat_cpu(cpu).cpustat[CPUTIME_STEAL]);
}

/*
 * A throttled group is taken off its parent's queue, and its tasks stay on its own. Newer
 * kernels take the tasks off instead. Under RCU, which keeps the groups.
 */
static u64 throttled_cgroup(struct task_struct *task, bool *throttled)
{
#ifdef CONFIG_CFS_BANDWIDTH
	struct cgroup_subsys_state *css = task_css(task, cpu_cgrp_id);
	const struct sched_entity *group = READ_ONCE(task->se.parent);

	*throttled = canopy_task_throttled(task);
	if (*throttled)
		return canopy_cgroup_id(css->cgroup);
	if (!READ_ONCE(task->se.on_rq))
		return 0;
	for (; group && css; group = READ_ONCE(group->parent), css = css->parent) {
		*throttled = !READ_ONCE(group->on_rq);
		if (*throttled)
			return canopy_cgroup_id(css->cgroup);
	}
#endif
	return 0;
}

void canopy_wait_for_cpu(struct task_struct *task, struct canopy_wait *wait)
{
	bool throttled = false;

	*wait = (struct canopy_wait){ .cgroup = throttled_cgroup(task, &throttled) };
	wait->reason = throttled ? CANOPY_WAIT_CPU_QUOTA : CANOPY_WAIT_CPU;
}

/*
 * IRQ context, as is all down to on_timer(). Soft interrupts run on top of whatever has the CPU,
 * so one sighting may be of those.
 */
static void vote_for_frames(struct stretch *stretch)
{
	u64 *frames = stretch->stuck.frames;
	bool cut = false;

	if (!stretch->lead) {
		memset(frames, 0, sizeof(stretch->stuck.frames));
		canopy_arch_kernel_frames(get_irq_regs(), frames, CANOPY_STALL_FRAMES, &cut);
		stretch->frames_in_softirq = in_serving_softirq();
	}
	stretch->lead += stretch->frames_in_softirq == !!in_serving_softirq() ? 1 : -1;
}
NOKPROBE_SYMBOL(vote_for_frames);

/* The same stretch may come again, longer. */
static void note_stretch(struct stretch *stretch, enum canopy_wait_reason reason, u64 from, u64 to)
{
	struct canopy_stuck_cpu *stuck = &stretch->stuck;

	/* The work that a long stretch held up often makes a second, before the scan can come. */
	if (stretch->version != READ_ONCE(stretch->taken_version) &&
	    to - from < stuck->to - stuck->from)
		return;
	WRITE_ONCE(stretch->version, stretch->version + 1);
	smp_wmb(); /* pairs with take() */
	if (stuck->from != from) {
		memset(stuck, 0, sizeof(*stuck));
		stuck->from = from;
		stuck->tid = current->pid;
		stuck->pid = current->tgid;
		stuck->reason = reason;
		stuck->kernel = current->flags & PF_KTHREAD;
		stuck->realtime = canopy_task_is_realtime(current);
		canopy_copy_comm(stuck->comm, current);
		stretch->steal_ns = canopy_cpu_steal_ns(smp_processor_id());
		stretch->lead = 0;
	}
	if (canopy_reason_is_stuck_cpu(reason))
		vote_for_frames(stretch);
	stuck->to = to;
	smp_store_release(&stretch->version, stretch->version + 1);
}
NOKPROBE_SYMBOL(note_stretch);

static u64 on_cpu_since(void)
{
	const struct canopy_activity *slot = canopy_activity_find(current->pid);

	return slot ? READ_ONCE(slot->ran_at) : 0;
}
NOKPROBE_SYMBOL(on_cpu_since);

/*
 * A timer can also be late because it was set in the past, or because the whole machine
 * stood still. So the task must have been here all along, and have just let interrupts in.
 */
static noinline void after_silence(struct watch *watch, struct hrtimer *timer, u64 from, u64 now)
{
	s64 late_ns = ktime_sub(hrtimer_cb_get_time(timer), hrtimer_get_expires(timer));
	u64 ran_at = on_cpu_since();

	if (timer->base->cpu_base->hang_detected)
		late_ns -= HANG_DELAY_NS;
	watch->resched_since = 0;
	from = max(from, ran_at);
	if (ran_at && late_ns >= MIN_STUCK_NS && canopy_clock_span_ns(from, now) >= MIN_STUCK_NS &&
	    canopy_arch_just_enabled_irqs(get_irq_regs()))
		note_stretch(&watch->stuck, CANOPY_WAIT_IRQS_OFF, from, now);
}
NOKPROBE_SYMBOL(after_silence);

static noinline void asked_to_leave(struct watch *watch, u64 now)
{
	u64 ran_at = on_cpu_since();

	if (!watch->resched_since || watch->resched_ran_at != ran_at) {
		watch->resched_since = now;
		watch->resched_ran_at = ran_at;
	} else if (ran_at && canopy_clock_span_ns(watch->resched_since, now) >= MIN_STUCK_NS) {
		note_stretch(&watch->stuck, CANOPY_WAIT_PREEMPT_OFF, watch->resched_since, now);
	}
}
NOKPROBE_SYMBOL(asked_to_leave);

static noinline void runs_in_real_time(struct watch *watch, u64 now)
{
	u64 ran_at = on_cpu_since();

	if (ran_at && canopy_clock_span_ns(ran_at, now) >= MIN_STUCK_NS)
		note_stretch(&watch->realtime, CANOPY_WAIT_CPU, ran_at, now);
}
NOKPROBE_SYMBOL(runs_in_real_time);

static void on_timer(void *unused, PROTO_HRTIMER)
{
	struct watch *watch = raw_cpu_ptr(&watches);
	u64 before = watch->timer_at, time;

	if (!hardirq_count() || !current->pid || !get_irq_regs())
		return;
	time = canopy_clock();
	watch->timer_at = time;
	if (unlikely(canopy_clock_span_ns(before, time) >= MIN_STUCK_NS))
		after_silence(watch, timer, before, time);
	else if (unlikely(need_resched()) && !user_mode(get_irq_regs()))
		asked_to_leave(watch, time);
	else
		watch->resched_since = 0;
	if (unlikely(canopy_task_is_realtime(current)))
		runs_in_real_time(watch, time);
}
NOKPROBE_SYMBOL(on_timer);

static bool take(unsigned int cpu, struct stretch *stretch, struct canopy_stuck_cpu *stuck)
{
	u32 version = smp_load_acquire(&stretch->version);
	u64 stolen_ns;

	if (version == stretch->taken_version || version % 2)
		return false;
	*stuck = stretch->stuck;
	stolen_ns = canopy_cpu_steal_ns(cpu) - stretch->steal_ns;
	smp_rmb(); /* the copy is made before the version is read again */
	if (READ_ONCE(stretch->version) != version)
		return false;
	WRITE_ONCE(stretch->taken_version, version);
	/* The late timer's own handler is what counts the time that a hypervisor took. */
	return stolen_ns < canopy_clock_span_ns(stuck->from, stuck->to) / 2;
}

bool canopy_cpu_take_stuck(unsigned int cpu, struct canopy_stuck_cpu *stuck)
{
	return take(cpu, &per_cpu(watches, cpu).stuck, stuck);
}

bool canopy_cpu_take_realtime(unsigned int cpu, struct canopy_stuck_cpu *run)
{
	return take(cpu, &per_cpu(watches, cpu).realtime, run);
}

static struct canopy_hook hooks[] = {
	TRACE_HOOK(hrtimer_expire_entry, on_timer),
};

struct canopy_source canopy_stuck_cpu_source = { SOURCE(CANOPY_GROUP_SCHED, hooks) };
