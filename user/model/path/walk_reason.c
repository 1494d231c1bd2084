// SPDX-License-Identifier: GPL-2.0-or-later
/* Accounts for time whose reason is known. Whoever ends such a wait is not its cause. */
#include "base/units.h"
#include "model/path/walk.h"

/* A shorter run while a lock is contended is only the way into the wait, or out of it. */
#define MIN_SPIN_NS NS_PER_MS
/* A timer that was held off fires within this of interrupts coming back on. */
#define LATE_TIMER_NS (2 * NS_PER_MS)

static void follow_holder(struct walk *walk, struct step *step, struct track *holder,
			  const struct reason *reason, const struct segment *segment)
{
	step->way.lock = segment->lock;
	step->way.inferred |= segment->inferred;
	walk_follow(walk, step, holder, reason->kind->via);
}

/* Whoever ends a wait for a lock held it last. The module saw who held it before that. */
static void explain_lock(struct walk *walk, struct step step, const struct stretch *wait,
			 const struct reason *reason, bool may_follow)
{
	struct segment segment = reason_segment(step.host, step.track, reason);
	struct track *waker = reason->last ? walk_waker(walk, &step, wait) : NULL;
	u32 tid = reason_holder(reason);
	struct track *holder = waker ?:
				       tid ?
				       history_track(step.host, tid, walk_now(walk, &step) - 1) :
				       NULL;
	s64 from_ns = reason->from_ns;

	if (waker && reason->from_ns <= wait->start_ns)
		from_ns = min_of(from_ns, walk_first_try(walk, &step, wait));
	step_raise_floor(&step, from_ns);
	step.way.timed_out |= !reason->kind->retried && walk_gave_up(&step, wait);
	if (holder && may_follow && (waker || !holder->step)) {
		follow_holder(walk, &step, holder, reason, &segment);
		return;
	}
	if (holder && holder->step && wait->kind == WAKE_NONE)
		segment.phrase = paths_format(walk->paths, "%s, in a deadlock", segment.phrase);
	walk_emit(walk, &step, step.floor_ns, segment);
}

bool walk_reason(struct walk *walk, struct step step, const struct stretch *wait, bool may_follow)
{
	struct reason reason;

	if (!reason_of_wait(step.host, step.track, wait, walk_now(walk, &step), &reason))
		return false;
	if (reason.kind->cause == CAUSE_LOCK) {
		explain_lock(walk, step, wait, &reason, may_follow);
		return true;
	}
	step_raise_floor(&step, reason.from_ns);
	if (reason.kind == wait_kind_of_reason(CANOPY_WAIT_IO_MAX))
		walk_released_io(walk, step, wait);
	walk_emit(walk, &step, step.floor_ns, reason_segment(step.host, step.track, &reason));
	return true;
}

bool walk_scope(struct walk *walk, struct step *step)
{
	s64 now_ns = walk_now(walk, step);
	u64 since_ns;
	const struct reason_mark *scope = scope_before(step->track, now_ns, &since_ns);
	struct segment segment;
	struct reason reason;
	struct track *holder;

	step_raise_floor(step, since_ns);
	if (!scope)
		return false;
	reason = reason_of_scope(scope);
	if (reason.kind->cause == CAUSE_LOCK && now_ns - step->floor_ns < (s64)MIN_SPIN_NS)
		return false;
	segment = reason_segment(step->host, step->track, &reason);
	holder = reason.kind->cause == CAUSE_LOCK && reason_holder(&reason) ?
			 history_track(step->host, reason_holder(&reason), reason.from_ns) :
			 NULL;
	if (holder && !holder->step && walk_may_follow(walk, step))
		follow_holder(walk, step, holder, &reason, &segment);
	else
		walk_emit(walk, step, step->floor_ns, segment);
	return true;
}

bool walk_behind_stuck(struct walk *walk, struct step *step, const struct track *occupant)
{
	u64 since_ns;
	const struct reason_mark *scope = scope_before(occupant, walk_now(walk, step), &since_ns);
	struct segment segment;

	step_raise_floor(step, since_ns);
	if (!scope || !canopy_reason_is_stuck_cpu(scope->reason))
		return false;
	segment = scope->kept->stall.verdict.segment;
	segment.where = NULL;
	walk_emit(walk, step, step->floor_ns, segment);
	return true;
}

/* When the timer was due is not recorded, so all of the stretch is taken to have delayed it. */
bool walk_late_timer(struct walk *walk, struct step step, const struct stretch *wait)
{
	u64 end_ns = stretch_end(step.track, wait), since_ns;
	const struct track *occupant = history_occupant(step.host, wait->cpu, end_ns - 1);
	const struct reason_mark *scope =
		occupant && end_ns > LATE_TIMER_NS ?
			scope_before(occupant, end_ns - LATE_TIMER_NS, &since_ns) :
			NULL;
	struct segment segment;

	if (!scope || scope->reason != CANOPY_WAIT_IRQS_OFF ||
	    (s64)since_ns >= walk_now(walk, &step))
		return false;
	segment = scope->kept->stall.verdict.segment;
	segment.where = NULL;
	walk_emit(walk, &step, max_of(since_ns, wait->start_ns), segment);
	return true;
}
