// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Waits that nothing awaited came to end: they timed out, were cut short by a kill,
 * or still last. They are explained by what the thread had asked for.
 */
#include "base/units.h"
#include "model/path/datagram.h"
#include "model/path/walk.h"

/* A shorter wait that a thread ended was answered, or does not matter. */
#define LONG_WAIT_NS (50 * NS_PER_MS)
/* A peer that has done this much without going back to its wait is still busy. */
#define STRETCHES_SEARCHED 4096

static bool awaits_input(struct paths *paths, const struct stretch *wait)
{
	const char *via = call_facts(paths, wait->call)->via;

	return wait->state == STRETCH_SLEEPING &&
	       (via == via_socket || via == via_poll || via == via_pipe);
}

void questions_see_wait(struct history *host, struct track *track, const struct stretch *wait,
			u64 end_ns)
{
	bool ended = wait->kind != WAKE_TIMER && wait->kind != WAKE_NONE;
	const struct datagram *datagram;
	struct track *waker;

	if (!awaits_input(host->paths, wait))
		return;
	waker = stretch_waker(host, wait);
	datagram = datagram_of_wait(host, wait);
	if (track->asked.ns && track->asked.ns <= wait->start_ns) {
		if (!ended || end_ns - wait->start_ns >= LONG_WAIT_NS)
			vec_push(&track->unanswered, { wait->start_ns, track->asked });
		if (ended)
			track->asked.ns = 0;
	}
	if (datagram)
		waker = datagram->sender;
	if (waker && waker->role == TRACK_USER && waker->pid != track->pid)
		waker->asked = (struct question){ datagram ? datagram->sent_ns : end_ns,
						  .peer = track, .peer_call = wait->call,
						  .server = datagram ? waker->asked.server : NULL };
}

/* Whether the peer has gone back to the wait that the question woke it from. */
static bool peer_is_idle(const struct question *question, u64 ns)
{
	const struct track *peer = question->peer;
	size_t first = count_near(&peer->stretches, start_ns, question->ns);
	size_t end = min_of(count_near(&peer->stretches, start_ns, ns), first + STRETCHES_SEARCHED);

	for (size_t i = first; i < end; i++)
		if (peer->stretches.items[i].state == STRETCH_SLEEPING &&
		    peer->stretches.items[i].call == question->peer_call)
			return true;
	return peer->end_ns < ns;
}

static bool follow_question(struct walk *walk, struct step step, const struct stretch *wait)
{
	const struct track *track = step.track;
	size_t count = count_until(&track->unanswered, wait_ns, wait->start_ns);
	const struct question *question =
		count ? &track->unanswered.items[count - 1].question : NULL;
	const char *via = step.stack ? step.stack->via : NULL;

	if (!question || track->unanswered.items[count - 1].wait_ns != wait->start_ns)
		return false;
	if (question->connection)
		return walk_no_answer(walk, step, wait, question);
	step.way.inferred = true;
	if (!question->peer || question->peer->step ||
	    peer_is_idle(question, stretch_end(track, wait) - 1)) {
		if (question->server)
			walk_emit(walk, &step, step.floor_ns,
				  (struct segment){ .cause = CAUSE_PEER,
						    .where = question->server,
						    .culprit = question->server,
						    .detail = "DNS",
						    .phrase = "a name server's answer" });
		return question->server;
	}
	walk_follow(walk, &step, question->peer, via ?: call_facts(walk->paths, wait->call)->via);
	return true;
}

/* A shell's youngest child is the one in the foreground. timeout(1) awaits its own by signal. */
static bool follow_child(struct walk *walk, struct step step, const struct stretch *wait)
{
	const struct call_facts *call = call_facts(walk->paths, wait->call);

	if (call->via != via_child &&
	    !(call->via == via_signal && !call->sleeps && wait->kind == WAKE_TIMER))
		return false;
	for (size_t i = step.track->children.count; i--;) {
		struct track *child = step.track->children.items[i];

		if (child->pid == step.track->pid || child->step || !child->stretches.count ||
		    child->stretches.items->start_ns > wait->start_ns ||
		    (s64)child->end_ns < walk_now(walk, &step))
			continue;
		step.way.inferred = true;
		walk_follow(walk, &step, child, via_child);
		return true;
	}
	return false;
}

bool walk_unended(struct walk *walk, struct step step, const struct stretch *wait)
{
	step_raise_floor(&step, wait->start_ns);
	step.way.timed_out |= walk_gave_up(&step, wait);
	return follow_question(walk, step, wait) || follow_child(walk, step, wait);
}

/* A timer is the cause only of a sleep that the program asked for. */
static bool explain_timer(struct walk *walk, const struct step *step, const struct stretch *wait,
			  struct segment *segment)
{
	const struct call_facts *call = call_facts(walk->paths, wait->call);

	if (wait->state == STRETCH_BLOCKED || wait->state == STRETCH_IOWAIT ||
	    (step->track->role != TRACK_USER && step->way.hop))
		return false;
	if (call->via == via_socket || (step->stack && step->stack->via == via_socket)) {
		segment->timed_out = walk_gave_up(step, wait);
		return false;
	}
	segment->cause = CAUSE_TIMER;
	segment->detail = call->text;
	/* In any other call, the thread may have hoped for something that did not come. */
	segment->inferred = !call->sleeps && wait->call != NO_CALL;
	return true;
}

static const char *how_it_ended(struct walk *walk, const struct step *step,
				const struct stretch *wait)
{
	switch (wait->kind) {
	case WAKE_NONE:
		return ", not seen to wake";
	case WAKE_TIMER:
		return " until a time-out";
	case WAKE_INTERRUPT:
		return " until an interrupt";
	case WAKE_DEVICE:
		if (wait->link == THREAD_NO_NUMBER)
			return " until a device's interrupt";
		return paths_format(
			walk->paths, " until %s",
			history_interrupt_name(step->host, CPU_IRQ, wait->link, wait->start_ns));
	default:
		return "";
	}
}

void walk_dead_end(struct walk *walk, const struct step *step, const struct stretch *wait)
{
	const struct kept_stall *kept = stall_of_wait(step->host, step->track, wait);
	const struct call_facts *call = call_facts(walk->paths, wait->call);
	struct segment segment = { .cause = CAUSE_UNKNOWN, .culprit = walk_holder(walk, step) };
	const struct wait_kind *kind = step->stack ? step->stack->site.kind : NULL;
	const char *site = wait->state == STRETCH_SLEEPING ? NULL : walk_site(walk, step, wait);

	if (wait->kind == WAKE_TIMER && walk_late_timer(walk, *step, wait))
		return;
	if (kept && kept->stall.kind && !kept->stall.verdict.segment.chain) {
		segment = kept->stall.verdict.segment;
		segment.at_least = false;
	} else if (kind && kind->cause == CAUSE_PEER) {
		segment = wait_segment(&step->host->namer, &(struct wait_facts){ kind });
	} else if (wait->kind == WAKE_NETWORK) {
		segment.cause = CAUSE_PEER;
		segment.detail = call->text;
	} else if ((wait->kind != WAKE_TIMER && !call->sleeps) ||
		   !explain_timer(walk, step, wait, &segment)) {
		site = site ?: call->name;
		segment.detail = paths_format(walk->paths, "%s%s%s", site ? "in " : "asleep",
					      site ?: "", how_it_ended(walk, step, wait));
	}
	walk_emit(walk, step, walk_wait_start(step, wait), segment);
}
