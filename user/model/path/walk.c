// SPDX-License-Identifier: GPL-2.0-or-later
/* The walk itself, and what it makes of a thread's states. */
#include "model/path/walk.h"

/* Between two tries of one wait, a thread is awake for less than this part of a time-out. */
#define RETRY_PART 4
/* How many pushes without a segment are allowed, beyond one for each thread. */
#define SPARE_PUSHES 4096
#define NOT_STALLED INT64_MIN

static bool says_the_same(const struct segment *a, const struct segment *b)
{
	return a->cause == b->cause && a->where == b->where && a->culprit == b->culprit &&
	       a->via == b->via && a->detail == b->detail && a->stack == b->stack &&
	       a->host == b->host && a->tid == b->tid;
}

void walk_emit(struct walk *walk, const struct step *step, s64 from_ns, struct segment segment)
{
	struct segment *later = walk->out->count > walk->first ? vec_last(walk->out) : NULL;
	s64 now_ns = walk_now(walk, step);

	from_ns = max_of(from_ns, step->floor_ns);
	if (from_ns >= now_ns)
		return;
	segment.duration_ns = now_ns - from_ns;
	segment.host = step->host->number;
	segment.host_ns = max_of(from_ns, 0);
	segment.tid = step->track ? step->track->tid : 0;
	segment.via = segment.via ?: step->via;
	segment.stack = walk->with_stacks && step->stack ? step->stack->shown : NULL;
	if (!segment.where)
		segment.where = step->track ? track_name(step->track, now_ns - 1) : "?";
	walk->cursor_ns -= now_ns - from_ns;

	if (later && says_the_same(later, &segment) && later->host_ns == (u64)now_ns) {
		later->duration_ns += segment.duration_ns;
		later->host_ns = segment.host_ns;
	} else {
		vec_push(walk->out, segment);
	}
}

void walk_unknown(struct walk *walk, const struct step *step, const char *detail)
{
	walk_emit(walk, step, step->floor_ns,
		  (struct segment){ .cause = CAUSE_UNKNOWN, .detail = detail });
}

const char *walk_holder(const struct walk *walk, const struct step *step)
{
	return step->via && step->track ? track_name(step->track, walk_now(walk, step) - 1) : NULL;
}

static void pop(struct walk *walk)
{
	struct track *track = vec_last(&walk->steps)->track;

	if (track)
		track->step = 0;
	walk->steps.count--;
}

void walk_follow(struct walk *walk, const struct step *step, struct track *track, const char *via)
{
	struct step next = { step->host,  step->offset_ns, step->floor_ns,
			     NOT_STALLED, track,	   .via = via };

	/* The path has come back to a thread that was waiting for it. */
	if (track->step) {
		while (walk->steps.count > track->step)
			pop(walk);
		return;
	}
	vec_push(&walk->steps, next);
	track->step = walk->steps.count;
}

/*
 * A time-out that leads straight back into the same wait delayed nothing. A
 * single one in a futex is as likely a sleep followed by a lock, so there it
 * takes equal stacks, or a second time-out, to be sure.
 */
s64 walk_first_try(struct walk *walk, const struct step *step, const struct stretch *wait)
{
	const struct track *track = step->track;
	const struct stretch *first = wait;
	size_t time_outs = 0;

	if (wait->state != STRETCH_SLEEPING || wait->call == NO_CALL)
		return wait->start_ns;
	for (const struct stretch *at = wait;
	     at > track->stretches.items && (s64)at->start_ns > step->floor_ns;) {
		at--;
		if (at->state != STRETCH_SLEEPING && at->state != STRETCH_UNKNOWN)
			continue;
		if (at->state != STRETCH_SLEEPING || at->kind != WAKE_TIMER ||
		    at->call != wait->call ||
		    (first->start_ns - at[1].start_ns) * RETRY_PART >
			    at[1].start_ns - at->start_ns ||
		    stack_of_wait(track, at) != step->stack)
			break;
		first = at;
		time_outs++;
	}
	if (time_outs == 1 && !step->stack && call_facts(walk->paths, wait->call)->via == via_futex)
		first = wait;
	return first->start_ns;
}

static const char *cpu_text(const struct history *host, const struct stretch *stretch)
{
	return stretch->cpu == STRETCH_NO_CPU ? NULL : host->cpus[stretch->cpu].text;
}

static struct segment interruption(struct history *host, const struct stretch *stretch,
				   enum cpu_activity activity, u32 number)
{
	return (struct segment){
		.cause = CAUSE_INTERRUPT,
		.culprit = history_interrupt_name(host, activity, number, stretch->start_ns),
		.detail = cpu_text(host, stretch),
	};
}

/* Takes the whole stay on a CPU at once, so that its samples speak for all of it. */
static void explain_run(struct walk *walk, struct step step, const struct stretch *last)
{
	const struct stretch *first = last;

	while (first > step.track->stretches.items && (s64)first->start_ns > step.floor_ns &&
	       first[-1].state <= STRETCH_INTERRUPTED)
		first--;
	step_raise_floor(&step, first->start_ns);
	if (walk->with_stacks)
		step.stack = stack_of_run(step.track, step.floor_ns, walk_now(walk, &step));
	for (const struct stretch *at = last + 1; at-- > first;)
		walk_emit(walk, &step, at->start_ns,
			  at->state == STRETCH_INTERRUPTED ?
				  interruption(step.host, at, at->kind, at->link) :
				  (struct segment){ .cause = CAUSE_RUNNING,
						    .culprit = walk_holder(walk, &step) });
}

static void explain_runnable(struct walk *walk, const struct step *step,
			     const struct stretch *stretch)
{
	struct cpu_track *cpu =
		stretch->cpu == STRETCH_NO_CPU ? NULL : &step->host->cpus[stretch->cpu];
	size_t count =
		cpu ? count_near(&cpu->occupants, start_ns, walk_now(walk, step) - 1, &cpu->hint) :
		      0;

	while (count-- && walk_now(walk, step) > step->floor_ns) {
		const struct occupant *occupant = &cpu->occupants.items[count];
		struct segment segment = { .cause = CAUSE_RUNNABLE, .detail = cpu->text };
		const struct track *rival;

		switch (occupant->activity) {
		case CPU_THREAD:
			rival = history_serial(step->host, occupant->number);
			if (rival && rival != step->track)
				segment.culprit = track_name(rival, walk_now(walk, step) - 1);
			break;
		case CPU_IDLE:
			segment.detail = cpu->idle_text;
			break;
		case CPU_IRQ:
		case CPU_SOFTIRQ:
		case CPU_VECTOR:
			segment = interruption(step->host, stretch, occupant->activity,
					       occupant->number);
			break;
		}
		walk_emit(walk, step, occupant->start_ns, segment);
	}
	walk_emit(walk, step, step->floor_ns, (struct segment){ .cause = CAUSE_RUNNABLE });
}

/* A wait whose end names nothing that can be followed. */
static void explain_dead_end(struct walk *walk, const struct step *step, const struct stretch *wait)
{
	const char *call = call_facts(walk->paths, wait->call)->text ?: "asleep";
	struct segment segment = { .cause = CAUSE_UNKNOWN, .culprit = walk_holder(walk, step) };

	if (wait->kind == WAKE_TIMER || wait->kind == WAKE_NETWORK) {
		segment.cause = wait->kind == WAKE_TIMER ? CAUSE_TIMER : CAUSE_NETWORK;
		segment.detail = call_facts(walk->paths, wait->call)->text;
	} else if (wait->kind == WAKE_DEVICE && wait->link != THREAD_NO_NUMBER) {
		segment.detail = paths_format(
			walk->paths, "%s until %s", call,
			history_interrupt_name(step->host, CPU_IRQ, wait->link, wait->start_ns));
	} else {
		segment.detail =
			paths_format(walk->paths, "%s%s", call,
				     wait->kind == WAKE_NONE	  ? ", not seen to wake" :
				     wait->kind == WAKE_DEVICE	  ? " until a device's interrupt" :
				     wait->kind == WAKE_INTERRUPT ? " until an interrupt" :
								    "");
	}
	walk_emit(walk, step, wait->start_ns, segment);
}

/*
 * A child process that ends a wait by finishing was awaited since its fork: its
 * siblings that ended sooner, as in a parallel build, delayed nothing.
 */
static s64 awaited_since(struct walk *walk, const struct step *step, const struct stretch *wait,
			 const struct track *waker)
{
	const struct stretch *birth = waker->stretches.items;
	s64 since_ns = walk_first_try(walk, step, wait);

	if (!waker->finished_ns || waker->finished_ns > stretch_end(step->track, wait) ||
	    waker->pid == step->track->pid || !birth || !stretch_waits(birth) ||
	    birth->kind != WAKE_FORK || history_serial(step->host, birth->link) != step->track)
		return since_ns;
	return min_of(since_ns, (s64)birth->start_ns);
}

static void explain_wait(struct walk *walk, struct step step, const struct stretch *wait)
{
	struct track *waker;

	step.stack = stack_of_wait(step.track, wait);
	/* Following it has led back here, with nothing to show. */
	if (step.stalled_ns == walk->cursor_ns) {
		explain_dead_end(walk, &step, wait);
		return;
	}
	vec_last(&walk->steps)->stalled_ns = walk->cursor_ns;
	if (walk_own_io(walk, &step, wait))
		return;

	if (wait->kind == WAKE_DISK) {
		walk_disk(walk, step, wait);
	} else if (wait->kind == WAKE_FLOW) {
		walk_socket(walk, step, wait);
	} else if (wait->kind == WAKE_THREAD && step.track->role != TRACK_SOFTIRQ &&
		   (waker = history_serial(step.host, wait->link))) {
		step_raise_floor(&step, awaited_since(walk, &step, wait, waker));
		walk_follow(walk, &step, waker, via_of_wait(walk->paths, wait, step.stack, waker));
	} else {
		explain_dead_end(walk, &step, wait);
	}
}

static void explain_unborn(struct walk *walk, struct step step)
{
	const struct stretch *first = step.track->stretches.items;
	struct track *parent = first && stretch_waits(first) && first->kind == WAKE_FORK ?
				       history_serial(step.host, first->link) :
				       NULL;

	if (!parent || step.stalled_ns == walk->cursor_ns) {
		walk_unknown(walk, &step, "not recorded");
		return;
	}
	vec_last(&walk->steps)->stalled_ns = walk->cursor_ns;
	walk_follow(walk, &step, parent, "fork");
}

static void explain_thread(struct walk *walk, struct step step)
{
	struct track *track = step.track;
	s64 now_ns = walk_now(walk, &step);
	size_t count =
		now_ns > 0 ? count_near(&track->stretches, start_ns, now_ns - 1, &track->hint) : 0;
	const struct stretch *stretch;

	if (!count) {
		explain_unborn(walk, step);
		return;
	}
	stretch = &track->stretches.items[count - 1];
	if (now_ns > (s64)track->end_ns) {
		step_raise_floor(&step, track->end_ns);
		walk_unknown(walk, &step,
			     track->end_ns < trace_info(step.host->trace)->end_ns ?
				     "after its exit" :
				     "not recorded");
	} else if (stretch_waits(stretch)) {
		explain_wait(walk, step, stretch);
	} else if (stretch->state <= STRETCH_INTERRUPTED) {
		explain_run(walk, step, stretch);
	} else {
		step_raise_floor(&step, stretch->start_ns);
		if (walk->with_stacks && stretch->state != STRETCH_UNKNOWN)
			step.stack = stack_of_wait(track, stretch);
		if (stretch->state == STRETCH_RUNNABLE)
			explain_runnable(walk, &step, stretch);
		else if (stretch->state == STRETCH_UNKNOWN)
			walk_unknown(walk, &step, "events are missing");
		else
			walk_emit(walk, &step, step.floor_ns,
				  (struct segment){ .cause = CAUSE_THROTTLED,
						    .culprit = intern_get(&walk->paths->strings,
									  stretch->link)
								       ->bytes,
						    .detail = cpu_text(step.host, stretch) });
	}
}

static void run(struct walk *walk)
{
	size_t most_pushes = SPARE_PUSHES, pushes = 0;

	vec_for_each(host, &walk->paths->hosts)
		most_pushes += (*host)->tracks.count;
	while (walk->steps.count) {
		struct step step = *vec_last(&walk->steps);
		s64 cursor_ns = walk->cursor_ns;

		if (walk_now(walk, &step) <= step.floor_ns) {
			pop(walk);
			continue;
		}
		if (++pushes > most_pushes) {
			walk_unknown(walk, &step, "the events contradict each other");
		} else if (step.track) {
			explain_thread(walk, step);
		} else {
			pop(walk);
			walk_question(walk, step);
		}
		if (walk->cursor_ns != cursor_ns)
			pushes = 0;
	}
}

void walk_explain(struct paths *paths, const struct thread_range *range, bool with_stacks,
		  struct segments *out)
{
	struct walk walk = { paths, out, out->count, with_stacks, range->end_ns };
	struct step root = { paths->hosts.items[range->host], .floor_ns = range->start_ns };

	root.track = history_track(root.host, range->tid, range->end_ns - 1);
	if (root.track) {
		walk_late_reply(&walk, root);
		walk_follow(&walk, &root, root.track, NULL);
		run(&walk);
	} else {
		walk_emit(&walk, &root, root.floor_ns,
			  (struct segment){ .cause = CAUSE_UNKNOWN,
					    .where = history_task_name(root.host, range->tid,
								       range->start_ns),
					    .detail = "not recorded" });
	}
	for (size_t i = walk.first, j = out->count; i + 1 < j; i++, j--) {
		struct segment early = out->items[j - 1];

		out->items[j - 1] = out->items[i];
		out->items[i] = early;
	}
	vec_free(&walk.steps);
}
