// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/stall.h"

#include "base/units.h"
#include "model/thread_names.h"

/* Any busy program meets short waits. A run of them counts from this much, and this part. */
#define MIN_RUN_NS (250 * NS_PER_MS)
#define RUN_PART 3
/* Waiting for disks and devices is a kernel thread's work, until it hangs. */
#define MIN_KERNEL_WAIT_NS (5 * NS_PER_S)

static enum cause own_cause(const struct stall *stall)
{
	return stall->kind ? stall->kind->cause : CAUSE_UNKNOWN;
}

bool stall_is_long(const struct stall *stall)
{
	if (stall->kernel && own_cause(stall) != CAUSE_LOCK && own_cause(stall) != CAUSE_IRQS_OFF)
		return stall->longest_ns >= MIN_KERNEL_WAIT_NS;
	if (wait_kind_is_imposed(stall->kind))
		return stall->duration_ns >= CANOPY_MIN_STALL_NS;
	return stall->longest_ns >= CANOPY_MIN_STALL_NS ||
	       (stall->duration_ns >= MIN_RUN_NS &&
		stall->duration_ns >= (stall->end_ns - stall->start_ns) / RUN_PART);
}

/* Ctrl-Z comes from the terminal, and an editor stops itself. */
static bool is_job_control(const struct stall *stall)
{
	const struct segment *segment = &stall->verdict.segment;

	return stall->kind == wait_kind_of_reason(CANOPY_WAIT_SIGNAL) && !segment->inferred &&
	       (!segment->culprit || segment_is_of(segment, segment->culprit));
}

/* Some kernel threads idle in an uninterruptible sleep, and no lock or I/O is behind it. */
static bool is_idle_kernel_thread(const struct stall *stall)
{
	enum cause cause = stall->verdict.segment.cause;

	return stall->kernel && !stall->kind && (cause == CAUSE_UNKNOWN || cause == CAUSE_TIMER);
}

/* A vfork() blocks for a child, which has a stall of its own if it is held up. */
bool stall_matters(const struct stall *stall)
{
	return stall_is_long(stall) && (stall->kind || stall->via != via_child) &&
	       !task_is_tracer(stall->comm) && !is_job_control(stall) &&
	       !is_idle_kernel_thread(stall) &&
	       !(stall->background && own_cause(stall) == CAUSE_RUNNABLE);
}

bool stall_is_picked(const struct stall *stall, const struct filter *filter,
		     const struct names *names)
{
	const struct canopy_task_entry *known = names_last_task(names, stall->tid, stall->end_ns);
	struct canopy_task_entry task = { stall->tid, stall->pid };

	/* A stall outlives its task's entry. */
	strncpy(task.comm, stall->comm, sizeof(task.comm) - 1);
	if (known && known->pid == stall->pid)
		task.cgroup = known->cgroup;
	return !filter || (stall->end_ns >= filter->from_ns && stall->start_ns <= filter->to_ns &&
			   filter_entry(filter, names, &task));
}

bool stall_has_cause(const struct stall *stall, enum cause cause)
{
	return stall->verdict.segment.cause == cause || (stall->kind && own_cause(stall) == cause);
}

char *stall_sentence(const struct stall *stall)
{
	autofree char *verdict = verdict_text(&stall->verdict);

	return xformat("%s/%u lost %s%s: it was %s", stall->comm, stall->tid,
		       at_least_if(stall->verdict.at_least),
		       format_duration(stall->duration_ns).text, verdict);
}

int stall_worst_first(const void *left, const void *right)
{
	const struct stall *a = left, *b = right;

	return compare_of(b->duration_ns, a->duration_ns)   ?:
		       compare_of(a->start_ns, b->start_ns) ?:
							      compare_of(a->tid, b->tid);
}
