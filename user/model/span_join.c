// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/span_join.h"

#include "base/units.h"
#include "model/request_path.h"
#include "trace/names.h"

/* Some tracers round their times to milliseconds. */
#define CLOCK_SLACK_NS (2 * NS_PER_MS)

struct candidate {
	struct candidate *next;
	const struct canopy_task_entry *task;
	u32 host;
};

struct joiner {
	struct request_set *set;
	struct trace *const *traces;
	struct map by_inner_tid;
	struct arena arena;
};

static void index_tasks(struct joiner *joiner, u32 host)
{
	const struct names *names = trace_names(joiner->traces[host]);
	const struct canopy_task_entry *task;

	for (size_t i = 0; (task = names_entry(names, CANOPY_TABLE_task, i)); i++) {
		struct candidate *candidate;

		if (task->kernel)
			continue;
		candidate = arena_alloc(&joiner->arena, sizeof(*candidate));
		candidate->task = task;
		candidate->host = host;
		candidate->next =
			map_put(&joiner->by_inner_tid, task->inner_tid ?: task->tid, candidate);
	}
}

/* The wall clock may have been set during the recording. */
static s64 wall_offset_at(const struct joiner *joiner, u32 host, u64 wall_ns)
{
	const struct request_host *facts = &joiner->set->hosts.items[host];
	s64 guess = (s64)(wall_ns - facts->wall_offset_ns);
	u64 ns = min_of((u64)max_of(guess, (s64)facts->start_ns), facts->end_ns);

	return (s64)(trace_wall_ns(joiner->traces[host], ns) - ns);
}

static bool ran_near(const struct kernel_view *kernel, u32 host, u32 tid, u64 ns)
{
	struct thread_range range = { host, tid, ns - min_of(ns, CLOCK_SLACK_NS),
				      ns + CLOCK_SLACK_NS };
	struct thread_times times = { 0 };

	if (!kernel->covers(kernel, &range))
		return false;
	kernel->times(kernel, &range, &times);
	vec_free(&times.syscalls);
	return times.running_ns;
}

/* A span that began before the recording is judged by its end. */
static bool fits(const struct joiner *joiner, const struct thread_claim *claim,
		 const struct candidate *candidate)
{
	const struct request_host *host = &joiner->set->hosts.items[candidate->host];
	const struct canopy_task_entry *task = candidate->task;
	const struct lifetime *life = lifetime_of(task);
	s64 offset = wall_offset_at(joiner, candidate->host, claim->span->start_ns);
	s64 ns = (s64)(claim->span->start_ns - offset);

	if (claim->pid && claim->pid != (task->inner_pid ?: task->pid))
		return false;
	if (ns < (s64)host->start_ns)
		ns = (s64)(claim->span->end_ns - offset);
	return ns >= (s64)host->start_ns && (u64)ns <= host->end_ns && (u64)ns >= life->born_ns &&
	       (u64)ns < life->died_ns &&
	       ran_near(joiner->set->kernel, candidate->host, task->tid, ns);
}

/* A container has a host name of its own, so a name that differs rules nothing out. */
static bool join(const struct joiner *joiner, const struct thread_claim *claim)
{
	const struct candidate *found[2] = { NULL };
	unsigned int counts[2] = { 0 };
	bool named;

	for (const struct candidate *candidate = map_get(&joiner->by_inner_tid, claim->tid);
	     candidate; candidate = candidate->next) {
		if (!fits(joiner, claim, candidate))
			continue;
		named = claim->host == joiner->set->hosts.items[candidate->host].name;
		found[named] = candidate;
		counts[named]++;
	}
	named = counts[true];
	if (counts[named] != 1)
		return false;
	claim->span->host = found[named]->host;
	claim->span->tid = claim->span->end_tid = found[named]->task->tid;
	claim->span->host_offset_ns =
		wall_offset_at(joiner, found[named]->host, claim->span->start_ns);
	return true;
}

size_t span_join(struct request_set *set, struct trace *const *traces,
		 const struct thread_claim *claims, size_t count)
{
	struct joiner joiner = { set, traces };
	size_t joined = 0;

	if (!set->kernel || !count)
		return 0;
	for (u32 host = 0; host < set->hosts.count; host++)
		if (trace_wall_ns(traces[host], set->hosts.items[host].start_ns))
			index_tasks(&joiner, host);
	for (size_t i = 0; i < count; i++)
		joined += claims[i].span->has_start && join(&joiner, &claims[i]);
	map_free(&joiner.by_inner_tid, NULL);
	arena_free(&joiner.arena);
	return joined;
}
