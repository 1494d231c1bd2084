// SPDX-License-Identifier: GPL-2.0-or-later
/* The walk itself, and what it makes of a thread's states. */
#include "model/path/walk.h"

#include "base/units.h"

/* A thread that a signal kills begins to exit within this. */
#define KILL_NS (100 * NS_PER_MS)
/* How many pushes without a segment are allowed, beyond one for each thread. */
#define SPARE_PUSHES 4096
#define NOT_STALLED INT64_MIN

static inline struct segment *draft(struct walk *walk, const struct segment *what)
{
	vec_reserve(walk->out, walk->out->count + 1);
	return memcpy(&walk->out->items[walk->out->count], what, sizeof(*what));
}

static void keep_draft(struct walk *walk, const struct step *step, s64 from_ns,
		       struct segment *segment)
{
	s64 now_ns = walk_now(walk, step);
	struct segments *out = walk->out;

	segment->duration_ns = now_ns - from_ns;
	segment->host = step->host->number;
	segment->host_ns = max_of(from_ns, 0);
	segment->tid = step->track ? step->track->tid : 0;
	segment->via = segment->via ?: step->via;
	segment->stack = walk->with_stacks && step->stack ? step->stack->shown : NULL;
	segment->waited_in = step->way.waited_in;
	segment->timed_out = segment->timed_out || step->way.timed_out;
	segment->timed_out_hop = step->way.timed_out_hop;
	segment->inferred = segment->inferred || step->way.inferred;
	segment->at_least = step->way.at_least;
	segment_set_chain(segment, step->way.hop);
	if (!segment->where)
		segment->where = step->track ? track_name(step->track, now_ns - 1) : "?";
	walk->cursor_ns -= now_ns - from_ns;

	if (out->count > walk->first && segment_says_the_same(segment - 1, segment) &&
	    segment[-1].host_ns == (u64)now_ns) {
		segment[-1].duration_ns += segment->duration_ns;
		segment[-1].host_ns = segment->host_ns;
	} else {
		out->count++;
	}
}

void walk_put(struct walk *walk, const struct step *step, s64 from_ns, const struct segment *what)
{
	keep_draft(walk, step, from_ns, draft(walk, what));
}

void walk_emit_cause(struct walk *walk, const struct step *step, s64 from_ns, enum cause cause,
		     const char *culprit, const char *detail, const char *phrase)
{
	static const struct segment blank = { .host = NO_HOST };
	struct segment *segment;

	from_ns = max_of(from_ns, step->floor_ns);
	if (from_ns >= walk_now(walk, step))
		return;
	segment = draft(walk, &blank);
	segment->cause = cause;
	segment->culprit = culprit;
	segment->detail = detail;
	segment->phrase = phrase;
	keep_draft(walk, step, from_ns, segment);
}

void walk_unknown(struct walk *walk, const struct step *step, const char *detail)
{
	walk_emit_cause(walk, step, step->floor_ns, CAUSE_UNKNOWN, NULL, detail, NULL);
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

/* A child is told from its siblings by its arguments. */
static const char *command_of(const struct step *parent, const struct track *child, u64 ns)
{
	const struct stretch *birth = child->stretches.items;
	size_t count = count_until(&child->commands, ns, ns);

	return count && birth && birth->kind == WAKE_FORK &&
			       history_serial(parent->host, birth->link) == parent->track ?
		       child->commands.items[count - 1].name :
		       NULL;
}

static const struct hop *hop_to(struct walk *walk, const struct step *step, struct track *track,
				const char *via)
{
	u64 ns = max_of(walk_now(walk, step) - 1, 0);
	const struct hop *last = track->hop;
	struct hop hop = { step->way.hop,
			   via,
			   track_name(track, ns),
			   step->way.lock,
			   command_of(step, track, ns),
			   .kernel = track->role != TRACK_USER };

	if (!last || last->before != hop.before || last->via != via || last->thread != hop.thread ||
	    last->lock != hop.lock || last->command != hop.command)
		track->hop = hop_keep(&walk->paths->strings, hop);
	return track->hop;
}

void walk_follow(struct walk *walk, const struct step *step, struct track *track, const char *via)
{
	struct step next = { step->host, step->offset_ns, step->floor_ns,  NOT_STALLED,
			     track,	 .via = via,	  .way = step->way };

	/* The path has come back to a thread that was waiting for it. */
	if (track->step) {
		while (walk->steps.count > track->step)
			pop(walk);
		return;
	}
	if (via)
		next.way.hop = hop_to(walk, step, track, via);
	if (next.way.timed_out && !next.way.timed_out_hop)
		next.way.timed_out_hop = next.way.hop->count;
	next.way.lock = NULL;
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
	const struct stretch *first = wait, *earlier;
	size_t time_outs = 0;

	if (wait->state != STRETCH_SLEEPING || wait->call == NO_CALL)
		return wait->start_ns;
	while ((s64)first->start_ns > step->floor_ns) {
		earlier = stretch_tried_before(track, first);
		/* A page fault or a hypervisor may hold up one return in a long series. */
		if (!earlier && time_outs)
			earlier = stretch_tried_slowly_before(track, first);
		if (!earlier || stack_of_wait(track, earlier) != step->stack)
			break;
		first = earlier;
		time_outs++;
	}
	if (time_outs == 1 && !step->stack && call_facts(walk->paths, wait->call)->via == via_futex)
		first = wait;
	return first->start_ns;
}

bool walk_gave_up(const struct step *step, const struct stretch *wait)
{
	u64 end_ns = stretch_end(step->track, wait);
	const struct stretch *next;

	if (wait->kind != WAKE_TIMER)
		return false;
	next = stretch_first_sleep(step->track, wait + 1, end_ns + (end_ns - wait->start_ns));
	return !next || stretch_tried_before(step->track, next) != wait;
}

struct track *walk_waker(const struct walk *walk, const struct step *step,
			 const struct stretch *wait)
{
	const struct track *track = step->track;
	u64 end_ns = stretch_end(track, wait);
	struct track *waker = track->role != TRACK_SOFTIRQ ? stretch_waker(step->host, wait) : NULL;

	/* The waker is itself waiting at the cursor, and will end this wait only later. */
	if (waker && waker->step && (s64)end_ns > walk_now(walk, step))
		return NULL;
	if (wait->state == STRETCH_SLEEPING && track->killed_ns - end_ns < KILL_NS &&
	    !stretch_first_sleep(track, wait + 1, track->killed_ns))
		return NULL;
	return waker;
}

bool walk_may_follow(struct walk *walk, const struct step *step)
{
	vec_last(&walk->steps)->stalled_ns = walk->cursor_ns;
	return step->stalled_ns != walk->cursor_ns;
}

const char *walk_site(struct walk *walk, const struct step *step, const struct stretch *wait)
{
	const struct kept_stall *kept;

	if (step->stack)
		return step->stack->site.function;
	kept = stall_of_wait(step->host, step->track, wait);
	return kept && kept->stall.stack ? kept->stall.verdict.segment.waited_in : NULL;
}

/*
 * A child process that ends a wait by finishing was awaited since its fork: its
 * siblings that ended sooner, as in a parallel build, delayed nothing.
 */
static s64 awaited_since(struct walk *walk, const struct step *step, const struct stretch *wait,
			 const struct track *waker)
{
	const struct stretch *birth = waker->stretches.items;
	s64 since_ns = min_of(walk_first_try(walk, step, wait), walk_wait_start(step, wait));

	if (!waker->finished_ns || waker->finished_ns > stretch_end(step->track, wait) ||
	    waker->pid == step->track->pid || !birth || !stretch_waits(birth) ||
	    birth->kind != WAKE_FORK || history_serial(step->host, birth->link) != step->track)
		return since_ns;
	return min_of(since_ns, (s64)birth->start_ns);
}

/* The request's own wait goes with everything that it leads to. */
static void note_own_wait(struct walk *walk, struct step *step, const struct stretch *wait)
{
	step->way.waited_in =
		walk_site(walk, step, wait) ?: call_facts(walk->paths, wait->call)->name;
	step->way.at_least = (wait->kind == WAKE_NONE &&
			      walk_now(walk, step) >= (s64)stretch_end(step->track, wait)) ||
			     (step->floor_ns <= (s64)wait->start_ns &&
			      stretch_began_unseen(step->host, step->track, wait));
}

static void explain_wait(struct walk *walk, struct step step, const struct stretch *wait)
{
	bool may_follow = walk_may_follow(walk, &step);
	struct track *waker;

	step.stack = stack_of_wait(step.track, wait);
	if (!step.way.hop)
		note_own_wait(walk, &step, wait);
	if (walk_reason(walk, step, wait, may_follow))
		return;
	if (!may_follow) {
		walk_dead_end(walk, &step, wait);
		return;
	}
	if (walk_own_io(walk, &step, wait))
		return;

	if (wait->kind == WAKE_DISK || (step.way.io && is_idle_worker(&step, wait))) {
		walk_disk(walk, step, wait);
	} else if (wait->kind == WAKE_FLOW) {
		walk_socket(walk, step, wait);
	} else if ((waker = walk_waker(walk, &step, wait))) {
		/* timeout(1) kills its child, and then waits for it again. */
		step.way.timed_out |= waker->killed_ns &&
				      waker->killed_ns <= stretch_end(step.track, wait) &&
				      stretch_tried_before(step.track, wait);
		step.way.io = waker->role == TRACK_WORKER ? walk_last_io(&step, wait) : NULL;
		step_raise_floor(&step, awaited_since(walk, &step, wait, waker));
		walk_follow(walk, &step, waker, via_of_wait(walk->paths, wait, step.stack, waker));
	} else if (!walk_datagram(walk, step, wait) && !walk_unended(walk, step, wait)) {
		walk_dead_end(walk, &step, wait);
	}
}

static void explain_unborn(struct walk *walk, struct step step)
{
	const struct stretch *first = step.track->stretches.items;
	struct track *parent = first && stretch_waits(first) && first->kind == WAKE_FORK ?
				       history_serial(step.host, first->link) :
				       NULL;

	if (parent && walk_may_follow(walk, &step))
		walk_follow(walk, &step, parent, "fork");
	else
		walk_unknown(walk, &step, "not recorded");
}

static void explain_thread(struct walk *walk, struct step step)
{
	struct track *track = step.track;
	s64 now_ns = walk_now(walk, &step);
	size_t count = now_ns > 0 ? count_near(&track->stretches, start_ns, now_ns - 1) : 0;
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
		walk_run(walk, step, stretch);
	} else {
		step_raise_floor(&step, stretch->start_ns);
		if (walk->with_stacks && stretch->state != STRETCH_UNKNOWN)
			step.stack = stack_of_wait(track, stretch);
		if (stretch->state == STRETCH_RUNNABLE)
			walk_runnable(walk, &step, stretch);
		else if (stretch->state == STRETCH_UNKNOWN)
			walk_unknown(walk, &step, "events are missing");
		else
			walk_throttled(walk, &step, stretch);
	}
}

static void run(struct walk *walk)
{
	size_t most_pushes = SPARE_PUSHES, pushes = 0;

	vec_for_each(host, &walk->paths->hosts)
		most_pushes += (*host)->tracks.count;
	while (walk->steps.count) {
		const struct step *top = vec_last(&walk->steps);
		s64 cursor_ns = walk->cursor_ns;

		if (walk_now(walk, top) <= top->floor_ns) {
			pop(walk);
			continue;
		}
		pager_tick(&walk->paths->pager);
		if (++pushes > most_pushes) {
			walk_unknown(walk, top, "the events contradict each other");
		} else if (top->track) {
			explain_thread(walk, *top);
		} else {
			pop(walk);
			walk_question(walk, *top);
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
	segments_reverse(out, walk.first);
	vec_free(&walk.steps);
}
