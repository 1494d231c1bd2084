// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * That lock is a condition variable, like a pool's wait for work. But it is tried every
 * 5 ms, until a thread of the same process, busy all along, hands it over. That thread
 * wakes the waiter, unless it is so quick that the waiter has not gone back to sleep. And
 * when both are quick neither sleeps, so only the turns nearby show what such a wait was.
 */
#include "model/path/interpreter.h"

#include "base/units.h"

/* Timers can be late. */
#define MIN_TURN_NS (4500 * NS_PER_US)
#define MAX_TURN_NS (20 * NS_PER_MS)
/* A wait is taken to be like its neighbours only if it is no longer than this. */
#define PROMPT_TURN_NS (6 * NS_PER_MS)
/* The stretches that are searched on each side. A turn and the work after it make about ten. */
#define NEARBY 100
/* The holder may have only just been woken to take the lock. */
#define TAKING_NS NS_PER_MS
/* A holder on another CPU stops within this of being asked. */
#define HANDOVER_NS (250 * NS_PER_US)

static bool is_turn(const struct track *track, const struct stretch *wait)
{
	u64 ns = stretch_end(track, wait) - wait->start_ns;

	return wait->kind == WAKE_TIMER && ns >= MIN_TURN_NS && ns <= MAX_TURN_NS;
}

/* The first that overlaps those times, or NULL. */
static const struct stretch *sleep_between(const struct track *track, u64 from_ns, u64 to_ns)
{
	size_t begun = count_near(&track->stretches, start_ns, from_ns);

	return stretch_first_sleep(track, track->stretches.items + begun - !!begun, to_ns - 1);
}

/* Whether @other stops as soon as @track runs after @turn, and until @track wakes it. */
static bool makes_way(const struct history *host, const struct track *other,
		      const struct track *track, const struct stretch *turn)
{
	bool queued = turn != vec_last(&track->stretches) && turn[1].state == STRETCH_RUNNABLE;
	u64 end_ns = stretch_end(track, turn), asked_ns = stretch_end(track, turn + queued);
	const struct stretch *stop = sleep_between(other, end_ns, asked_ns + HANDOVER_NS);

	return stop && stop->start_ns >= end_ns && stop->call == turn->call &&
	       stretch_waker(host, stop) == track;
}

/* If @wait is the short one that the holder ends, the turn before it; else NULL. */
static const struct stretch *turn_before(const struct track *track, const struct stretch *wait)
{
	const struct stretch *turn = stretch_tried_before(track, wait);

	return turn && is_turn(track, turn) &&
			       stretch_end(track, wait) - wait->start_ns <= MAX_TURN_NS ?
		       turn :
		       NULL;
}

static bool hands_over_nearby(const struct history *host, const struct track *other,
			      const struct track *track, const struct stretch *turn)
{
	size_t index = turn - track->stretches.items;

	if (stretch_end(track, turn) - turn->start_ns > PROMPT_TURN_NS)
		return false;
	for (size_t i = index - min_of(index, NEARBY);
	     i < min_of(track->stretches.count, index + NEARBY); i++) {
		const struct stretch *wait = &track->stretches.items[i];

		if (wait->state != STRETCH_SLEEPING || wait->call != turn->call)
			continue;
		if (is_turn(track, wait) ?
			    makes_way(host, other, track, wait) :
			    stretch_waker(host, wait) == other && turn_before(track, wait))
			return true;
	}
	return false;
}

static bool is_sibling(const struct track *other, const struct track *track)
{
	return other && other != track && other->pid == track->pid;
}

/* Whether @other was busy during all the tries up to @last. If so, gives when they began. */
static bool was_busy(const struct track *other, const struct track *track,
		     const struct stretch *last, u64 *from_ns)
{
	const struct stretch *first = last, *earlier;

	while ((earlier = stretch_tried_before(track, first)) && is_turn(track, earlier))
		first = earlier;
	if (sleep_between(other, first->start_ns + TAKING_NS, stretch_end(track, last)))
		return false;
	*from_ns = first->start_ns;
	return true;
}

const struct track *interpreter_lock_holder(const struct history *host, const struct track *track,
					    const struct stretch *wait, u64 *from_ns)
{
	const struct track *other = stretch_waker(host, wait);

	if (is_sibling(other, track)) {
		const struct stretch *turn = turn_before(track, wait);

		return turn && was_busy(other, track, turn, from_ns) ? other : NULL;
	}
	if (!is_turn(track, wait))
		return NULL;
	for (u32 cpu = 0; cpu < host->cpu_count; cpu++) {
		other = history_occupant(host, cpu, stretch_end(track, wait) - 1);
		if (is_sibling(other, track) &&
		    (makes_way(host, other, track, wait) ||
		     hands_over_nearby(host, other, track, wait)) &&
		    was_busy(other, track, wait, from_ns))
			return other;
	}
	return NULL;
}
