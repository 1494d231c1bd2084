// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/stall_entry.h"

#include "trace/meaning.h"

/* Slow waits that are rarer than this part of a run are unrelated, so only the longest counts. */
#define SPARSE_PART 10

/* One of the two tasks that an entry describes: the one that stalled, or the chain's head. */
struct waiter {
	const char *name;
	u32 tid;
	u32 state, syscall;
	bool iowait;
	const struct segment_stack *stack;
	struct wait_site site;
	struct wait_facts facts;
};

static const char *task_name(const struct wait_namer *namer, const char *comm, u32 tid)
{
	return tid ? wait_format(namer, "%s/%u", *comm ? comm : "?", tid) : NULL;
}

const char *stall_entry_holder(const struct wait_namer *namer,
			       const struct canopy_stall_entry *entry)
{
	return task_name(namer, entry->holder_comm, entry->holder_tid);
}

static void read_stack(const struct wait_namer *namer, struct stacks *stacks, struct waiter *waiter,
		       const __u64 *frames)
{
	if (stacks && frames[0])
		waiter->stack = segment_stack_keep(
			namer->kept, stacks_name_kernel(stacks, (const u64 *)frames,
							CANOPY_STALL_FRAMES, waiter->facts.ns));
	waiter->site = wait_site_of(waiter->stack);
}

static const char *call_name(const struct wait_namer *namer, const struct waiter *waiter)
{
	return waiter->syscall == CANOPY_NO_SYSCALL ?
		       NULL :
		       syscall_name(namer->names, waiter->syscall, false);
}

static const char *via_of(const struct wait_namer *namer, const struct waiter *waiter)
{
	return call_name(namer, waiter) ? via_of_call(call_name(namer, waiter)) : NULL;
}

/*
 * The module gives any wait the disk that was busy, so the stack, the call or iowait
 * must agree. The holder is then whoever kept that disk busy.
 */
static void find_kind(const struct wait_namer *namer, struct waiter *waiter)
{
	static const struct wait_kind device = { CAUSE_DISK_DEVICE }, queue = { CAUSE_DISK_QUEUE };
	struct wait_facts *facts = &waiter->facts;
	const struct wait_kind *refined = wait_kind_refined(facts->kind, waiter->site.kind);

	/* The holder that the module gives a per-CPU rwsem is its waker: here, whoever thawed. */
	if (refined != facts->kind) {
		facts->kind = refined;
		facts->holder = NULL;
		facts->holder_status = CANOPY_HOLDER_UNKNOWN;
	}
	if (!facts->kind) {
		bool for_io = facts->device && (waiter->iowait || via_of(namer, waiter) == via_io);

		facts->kind = waiter->site.kind ?: for_io ? &device : NULL;
		if (facts->kind && cause_is_disk(facts->kind->cause)) {
			facts->kind = facts->holder ? &queue : facts->kind;
		} else {
			facts->holder = NULL;
			facts->holder_status = CANOPY_HOLDER_UNKNOWN;
		}
	}
	if (facts->kind)
		wait_guess_cgroup(namer, facts, waiter->tid);
}

static const char *site_name(const struct wait_namer *namer, const struct waiter *waiter)
{
	return waiter->site.function ?:
		       call_name(namer, waiter) ?
		       intern_text(namer->kept, call_name(namer, waiter)) :
		       NULL;
}

/* Interrupts come back on where soft ones start, after a handler that the stack no longer shows. */
static const char *stuck_place(const char *function)
{
	if (function && (strstr(function, "handle_softirqs") || strstr(function, "__do_softirq")))
		return "an interrupt's handler";
	return function;
}

static struct segment segment_of(const struct wait_namer *namer, struct waiter *waiter)
{
	struct segment segment = { .cause = CAUSE_UNKNOWN };
	const char *site = site_name(namer, waiter);

	find_kind(namer, waiter);
	if (waiter->facts.kind) {
		segment = wait_segment(namer, &waiter->facts);
	} else if (waiter->state == CANOPY_TASK_RUNNABLE) {
		segment.cause = CAUSE_RUNNING;
	} else if (site) {
		segment.cause = strstr(site, "nanosleep") ? CAUSE_TIMER : CAUSE_UNKNOWN;
		segment.detail = wait_format(namer, "in %s", site);
	}
	if (segment.cause == CAUSE_IRQS_OFF) {
		segment.detail = stuck_place(waiter->site.function);
		segment.culprit = waiter->name;
		/* The module sees only a late timer, which a hypervisor can also cause. */
		segment.inferred = true;
	}
	segment.where = segment.where ?: waiter->name;
	segment.tid = waiter->tid;
	segment.stack = waiter->stack;
	return segment;
}

/* The entry keeps the first holder and the last, and only counts those between. */
static struct segment follow_holder(const struct wait_namer *namer, struct stacks *stacks,
				    const struct canopy_stall_entry *entry,
				    const struct waiter *first)
{
	struct waiter head = { task_name(namer, entry->head_comm, entry->head_tid),
			       entry->head_tid,
			       entry->head_state,
			       entry->head_syscall,
			       entry->head_iowait,
			       .facts = { wait_kind_of_reason(entry->head_reason), first->facts.ns,
					  entry->head_cgroup, entry->head_device } };
	const struct hop *chain = hop_keep(
		namer->kept, (struct hop){ NULL, first->facts.kind->via, first->facts.holder,
					   wait_lock_name(namer, &first->facts) });
	struct segment segment;

	if (entry->hops > 1)
		chain = hop_keep(namer->kept, (struct hop){ chain, chain->via, head.name,
							    entry->hops > 2 ? "a chain of locks" :
									      "another lock" });
	read_stack(namer, stacks, &head, entry->head_frames);
	segment = segment_of(namer, &head);
	if (!segment.culprit || cause_is_disk(segment.cause))
		segment.culprit = head.name;
	segment.via = chain->via;
	segment.inferred |= entry->holder == CANOPY_HOLDER_INFERRED;
	segment_set_chain(&segment, chain);
	return segment;
}

/* With no reason, short waits are a healthy disk's, so only the slow ones count. */
static void measure(struct stall *stall, const struct canopy_stall_entry *entry, u64 now_ns)
{
	stall->start_ns = entry->start;
	stall->end_ns = stall_entry_end(entry, now_ns);
	stall->duration_ns = stall->longest_ns = stall->end_ns - stall->start_ns;
	if (!entry->end)
		return;
	stall->longest_ns = entry->longest_ns;
	if (entry->reason || wait_kind_is_imposed(stall->kind)) {
		stall->duration_ns = entry->stalled_ns;
	} else if (entry->slow_ns >= stall->duration_ns / SPARSE_PART) {
		stall->duration_ns = entry->slow_ns;
	} else {
		stall->start_ns = entry->longest_start;
		stall->duration_ns = entry->longest_ns;
		stall->end_ns = stall->start_ns + stall->duration_ns;
	}
}

struct stall stall_of_entry(const struct wait_namer *namer, struct stacks *stacks,
			    const struct canopy_stall_entry *entry, u64 now_ns)
{
	struct waiter waiter = { wait_format(namer, "%s/%u", entry->comm, entry->tid),
				 entry->tid,
				 entry->state,
				 entry->syscall,
				 entry->iowait,
				 .facts = { wait_kind_of_reason(entry->reason),
					    max_of(entry->start, lifetime_of(entry)->born_ns),
					    entry->cgroup, entry->device, entry->holder,
					    stall_entry_holder(namer, entry), entry->lock_name,
					    entry->holder_realtime } };
	struct stall stall = { entry->tid,
			       entry->pid,
			       intern_text(namer->kept, entry->comm),
			       .similar = entry->similar,
			       .lasts = entry->lasts,
			       .kernel = entry->kernel,
			       .background = entry->background };
	struct segment segment;

	read_stack(namer, stacks, &waiter, entry->frames);
	segment = segment_of(namer, &waiter);
	if (entry->deadlock && segment.cause == CAUSE_LOCK)
		segment.phrase = wait_format(namer, "%s, in a deadlock", segment.phrase);
	else if (segment.cause == CAUSE_LOCK && waiter.facts.holder && entry->head_tid)
		segment = follow_holder(namer, stacks, entry, &waiter);
	stall.kind = waiter.facts.kind;
	stall.facts = waiter.facts;
	stall.via = via_of(namer, &waiter);
	stall.stack = waiter.stack;
	measure(&stall, entry, now_ns);
	segment.waited_in = site_name(namer, &waiter);
	segment.duration_ns = stall.duration_ns;
	segment.host_ns = stall.start_ns;
	segment.at_least = stall.lasts;
	stall.verdict = verdict_of_segment(&segment);
	return stall;
}
