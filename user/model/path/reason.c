// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/path/reason.h"

#include "base/units.h"
#include "model/path/interpreter.h"
#include "model/stall_entry.h"

/* The stall table and the history read the clock separately. */
#define SAME_TIME_NS NS_PER_MS
/* Whoever filled a cgroup this near in time is taken to fill it still. */
#define FILLER_REACH_NS (5 * NS_PER_S)
/* A lock within reclaim ends first, so the scope around it is a little further on. */
#define NESTED_SCOPES 4

static void on_reason(void *context, const struct event *event)
{
	const struct canopy_reason *reason = event->reason;
	struct history *host = context;
	struct track *track = wait_kind_of_reason(reason->reason) ?
				      history_sight(host, reason->tid, event->ts_ns) :
				      NULL;
	struct reason_mark mark = { event->ts_ns,   min_of(reason->duration_ns, event->ts_ns),
				    reason->cgroup, reason->holder_tid,
				    reason->device, reason->reason,
				    reason->holder, reason->sampled };

	if (!track)
		return;
	vec_push(mark.duration_ns ? &track->scopes : &track->marks, mark);
	if (mark.reason == CANOPY_WAIT_IO_MAX)
		vec_push(&host->io_limits, mark);
}

void reasons_begin(struct history *host)
{
	pass_on(host->pass, CANOPY_EVENT_wait_reason, on_reason, host);
}

static int earliest_first(const void *left, const void *right)
{
	return compare_of(((const struct reason_mark *)left)->ns,
			  ((const struct reason_mark *)right)->ns);
}

static void keep_stall(struct history *host, const struct canopy_stall_entry *entry)
{
	const struct trace_info *info = trace_info(host->trace);
	struct kept_stall *kept = arena_alloc(&host->paths->arena, sizeof(*kept));
	struct track *track;

	kept->entry = entry;
	kept->end_ns = stall_entry_end(entry, info->end_ns);
	kept->stall = stall_of_entry(&host->namer, pass_stacks(host->pass), entry, info->end_ns);
	kept->stall.verdict.segment.host = host->number;
	vec_push(&host->stalls, kept);
	if (kept->end_ns <= info->start_ns)
		return;
	if (canopy_reason_is_memory(entry->reason) && entry->holder_tid)
		vec_push(&host->shortages, kept);
	track = history_track(host, entry->tid, max_of(entry->start, info->start_ns));
	if (track && canopy_reason_is_stuck_cpu(entry->reason)) {
		vec_push(&track->scopes, { kept->end_ns, kept->end_ns - entry->start,
					   .reason = entry->reason, .kept = kept });
		vec_sort(&track->scopes, earliest_first);
	} else if (track) {
		vec_push(&track->stalls, kept);
	}
}

void reasons_end(struct history *host)
{
	const struct canopy_stall_entry *entry;

	for (size_t i = 0; (entry = names_entry(host->names, CANOPY_TABLE_stall, i)); i++)
		if (entry->start < trace_info(host->trace)->end_ns)
			keep_stall(host, entry);
}

/* The module marks some waits as they begin, and others ahead, when they may not come at all. */
static bool mark_fits(struct history *host, const struct track *track,
		      const struct reason_mark *mark, const struct stretch *wait)
{
	const struct call_facts *call = call_facts(host->paths, wait->call);
	const struct stretch *at = wait;

	/* The scan may be held up between its look and its mark, while the task goes on. */
	if (mark->sampled && canopy_reason_is_lock(mark->reason) &&
	    mark->reason != CANOPY_WAIT_POLLED_LOCK && wait->state == STRETCH_SLEEPING &&
	    call->sleeps)
		return false;
	if (mark->ns >= wait->start_ns || mark->sampled)
		return mark->ns >= wait->start_ns;
	while (at > track->stretches.items && at->start_ns > mark->ns)
		if (stretch_waits(--at))
			return false;
	switch (mark->reason) {
	case CANOPY_WAIT_DIRTY_PAGES:
		return wait->state == STRETCH_IOWAIT;
	case CANOPY_WAIT_IO_MAX:
		return stretch_waits_for_io(host->paths, wait);
	case CANOPY_WAIT_FILE_LOCK:
		return call->via == via_file_lock;
	case CANOPY_WAIT_POLLED_LOCK:
		return wait->state == STRETCH_SLEEPING && (call->sleeps || call->via == via_poll);
	default:
		return at + 1 == wait;
	}
}

static bool find_mark(struct history *host, const struct track *track, const struct stretch *wait,
		      u64 now_ns, struct reason *reason)
{
	const struct reason_mark *marks = track->marks.items, *mark;
	size_t count = count_until(&track->marks, ns, now_ns - 1);
	u64 end_ns = stretch_end(track, wait);

	if (count && mark_fits(host, track, &marks[count - 1], wait))
		mark = &marks[count - 1];
	else if (count < track->marks.count && marks[count].sampled && marks[count].ns <= end_ns &&
		 mark_fits(host, track, &marks[count], wait))
		mark = &marks[count];
	else
		return false;
	reason->mark = mark;
	reason->kind = wait_kind_of_reason(mark->reason);
	reason->last = mark == vec_last(&track->marks) || mark[1].ns >= end_ns;
	while (mark > marks && mark->ns > wait->start_ns && mark[-1].holder_tid == mark->holder_tid)
		mark--;
	if (mark > marks && mark->ns < now_ns && mark_fits(host, track, mark - 1, wait))
		reason->from_ns = max_of(mark->ns, wait->start_ns);
	return true;
}

static bool is_of_that_sort(const struct canopy_stall_entry *entry, const struct stretch *wait)
{
	/* A task that was found spinning on a lock may have gone on to sleep on it. */
	if (entry->state == CANOPY_TASK_RUNNABLE)
		return canopy_reason_is_lock(entry->reason) && wait->state == STRETCH_BLOCKED;
	return stretch_state_of(entry->state, entry->iowait) == wait->state &&
	       (wait->call == NO_CALL || entry->syscall == (wait->call & ~CALL_COMPAT));
}

/* An entry dates its first wait and its longest. Any other wait within it may be another kind. */
static const struct kept_stall *find_stall(struct history *host, const struct track *track,
					   const struct stretch *wait, bool *exact)
{
	const struct kept_stall *within = NULL;

	vec_for_each(slot, &track->stalls) {
		const struct canopy_stall_entry *entry = (*slot)->entry;

		if (entry->start >= stretch_end(track, wait) || (*slot)->end_ns <= wait->start_ns ||
		    !is_of_that_sort(entry, wait))
			continue;
		*exact = entry->start + SAME_TIME_NS >= wait->start_ns ||
			 (u64)llabs((s64)(entry->longest_start - wait->start_ns)) < SAME_TIME_NS ||
			 stretch_began_unseen(host, track, wait);
		if (*exact)
			return *slot;
		if (entry->waits > 1 && (*slot)->stall.kind &&
		    !cause_is_disk((*slot)->stall.kind->cause))
			within = *slot;
	}
	return within;
}

const struct kept_stall *stall_of_wait(struct history *host, const struct track *track,
				       const struct stretch *wait)
{
	bool exact = false;
	const struct kept_stall *kept = find_stall(host, track, wait, &exact);

	return exact ? kept : NULL;
}

/* Disks, and peers that only a stack shows, are better told by whatever ends the wait. */
static bool stall_tells(const struct track *track, const struct kept_stall *kept,
			const struct stretch *wait, bool exact)
{
	const struct wait_kind *kind = kept->stall.kind;
	const struct known_stack *stack = stack_of_wait(track, wait);

	if (!wait_kind_is_imposed(kind) && !(kind && kind->cause == CAUSE_LOCK))
		return false;
	/* The history marks every wait of the other reasons, so this is not one of those. */
	if (kept->entry->reason)
		return exact || kept->entry->reason == CANOPY_WAIT_FUTEX;
	if (exact && (kept->entry->waits == 1 || !kept->entry->iowait))
		return true;
	/* The entry's stack is only that of most of its waits. */
	if (stack && stack->site.function)
		return stack->site.kind == kind;
	return wait_kind_is_imposed(kind) && (wait->kind != WAKE_DISK || kind->ends_with_io);
}

static const struct wait_kind *kind_without_module(struct history *host, const struct track *track,
						   const struct stretch *wait,
						   struct reason *reason)
{
	const struct known_stack *stack = stack_of_wait(track, wait);
	const struct call_facts *call = call_facts(host->paths, wait->call);
	const struct wait_kind *own_lock = stack ? stack->site.own_lock : NULL;

	if (stack && stack->site.kind &&
	    (wait_kind_is_imposed(stack->site.kind) || stack->site.kind->cause == CAUSE_LOCK))
		return stack->site.kind;
	if (call->via == via_futex && (!own_lock || own_lock == &wait_interpreter_lock))
		reason->holder = interpreter_lock_holder(host, track, wait, &reason->from_ns);
	reason->inferred = reason->holder;
	if (call->via == via_futex && own_lock)
		return own_lock;
	reason->inferred = true;
	if (wait->state == STRETCH_STOPPED || wait->state == STRETCH_TRACED)
		return wait_kind_of_reason(wait->state == STRETCH_STOPPED ? CANOPY_WAIT_SIGNAL :
									    CANOPY_WAIT_TRACER);
	if (stack && stack->site.polls_lock && call->sleeps)
		return &wait_polled_lock;
	return reason->holder ? &wait_interpreter_lock : NULL;
}

bool reason_of_wait(struct history *host, const struct track *track, const struct stretch *wait,
		    u64 now_ns, struct reason *reason)
{
	bool exact = false;

	*reason = (struct reason){ .from_ns = wait->start_ns, .last = true };
	reason->kept = track->stalls.count ? find_stall(host, track, wait, &exact) : NULL;
	if (track->marks.count && find_mark(host, track, wait, now_ns, reason)) {
		if (reason->kept && reason->kept->entry->reason != reason->mark->reason)
			reason->kept = NULL;
		if (reason->kept)
			reason->kind = wait_kind_refined(reason->kind, reason->kept->stall.kind);
		return true;
	}
	if (reason->kept && stall_tells(track, reason->kept, wait, exact)) {
		reason->kind = reason->kept->stall.kind;
		return true;
	}
	reason->kept = NULL;
	reason->kind = kind_without_module(host, track, wait, reason);
	return reason->kind;
}

const struct reason_mark *scope_before(const struct track *track, u64 now_ns, u64 *since_ns)
{
	size_t ended = count_until(&track->scopes, ns, now_ns - 1);

	*since_ns = ended ? track->scopes.items[ended - 1].ns : 0;
	for (size_t i = ended; i < min_of(track->scopes.count, ended + NESTED_SCOPES); i++) {
		const struct reason_mark *scope = &track->scopes.items[i];

		if (scope->ns - scope->duration_ns < now_ns) {
			*since_ns = max_of(*since_ns, scope->ns - scope->duration_ns);
			return scope;
		}
	}
	return NULL;
}

struct reason reason_of_scope(const struct reason_mark *scope)
{
	return (struct reason){ wait_kind_of_reason(scope->reason), scope->ns - scope->duration_ns,
				.inferred = scope->sampled, .mark = scope, .kept = scope->kept };
}

u32 reason_holder(const struct reason *reason)
{
	if (reason->holder)
		return reason->holder->tid;
	if (reason->kept && reason->kept->entry->holder == CANOPY_HOLDER_GONE)
		return 0;
	if (reason->mark)
		return reason->mark->holder == CANOPY_HOLDER_GONE ? 0 : reason->mark->holder_tid;
	return reason->kept ? reason->kept->entry->holder_tid : 0;
}

/* A probe cannot search for who fills a cgroup, so that is only in the stall table. */
static const char *memory_filler(struct history *host, u64 cgroup, u64 ns)
{
	const struct kept_stall *nearest = NULL;
	u64 least_ns = FILLER_REACH_NS;

	vec_for_each(slot, &host->shortages) {
		const struct kept_stall *kept = *slot;
		u64 apart_ns = max_of(ns, kept->entry->start) - min_of(ns, kept->end_ns);

		if (kept->entry->cgroup == cgroup && apart_ns < least_ns) {
			least_ns = apart_ns;
			nearest = kept;
		}
	}
	return nearest ? stall_entry_holder(&host->namer, nearest->entry) : NULL;
}

struct segment reason_segment(struct history *host, const struct track *track,
			      const struct reason *reason)
{
	const struct canopy_stall_entry *entry = reason->kept ? reason->kept->entry : NULL;
	struct wait_facts facts = { reason->kind, reason->from_ns };
	const struct reason_mark *mark = reason->mark;
	struct segment segment;

	if (entry && canopy_reason_is_stuck_cpu(entry->reason))
		return reason->kept->stall.verdict.segment;
	if (entry && (!mark || entry->holder == CANOPY_HOLDER_GONE)) {
		facts = reason->kept->stall.facts;
	} else if (mark) {
		facts = (struct wait_facts){
			reason->kind, mark->ns,	    mark->cgroup,
			mark->device, mark->holder, .lock_name = entry ? entry->lock_name : NULL
		};
		/* It may have exited before the recording began. */
		if (entry && entry->holder_tid == mark->holder_tid)
			facts.holder = stall_entry_holder(&host->namer, entry);
		else if (mark->holder_tid)
			facts.holder = history_task_name(host, mark->holder_tid, mark->ns);
	}
	if (facts.kind->cause == CAUSE_MEMORY && !facts.holder &&
	    facts.kind != wait_kind_of_reason(CANOPY_WAIT_COMPACTION)) {
		facts.holder = memory_filler(host, facts.cgroup, facts.ns);
		facts.holder_status = CANOPY_HOLDER_INFERRED;
	}
	wait_guess_cgroup(&host->namer, &facts, track->tid);
	segment = wait_segment(&host->namer, &facts);
	segment.inferred |= reason->inferred;
	return segment;
}

const struct reason_mark *io_limit_before(const struct history *host, u32 device, u64 ns)
{
	for (size_t i = count_until(&host->io_limits, ns, ns); i--;)
		if (host->io_limits.items[i].device == device)
			return &host->io_limits.items[i];
	return NULL;
}
