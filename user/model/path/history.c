// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps what the thread model reports, and finds it again. */
#include <sys/wait.h>

#include "model/path/connection.h"
#include "model/path/datagram.h"
#include "model/path/reason.h"
#include "model/thread_names.h"

/* Between two tries of one wait, a thread is awake for less than this part of a time-out. */
#define RETRY_PART 4
/* So many prompt tries make a series that one slow return does not end. */
#define SERIES_TRIES 4
#define PREFETCH_BYTES 1024

/* A tid serves one thread after another. */
struct tenancy {
	u64 since_ns;
	struct track *track;
	struct tenancy *earlier;
};

/* One request's lookups lie close together, so the search widens from the last answer. */
size_t count_keys_until(const void *keys, size_t count, size_t stride, u64 key, size_t *hint)
{
	size_t low = 0, high = count, reach = 1;

	if (hint) {
		low = high = min_of(*hint, count);
		for (; low && key_at(keys, stride, low - 1) > key; reach *= 2) {
			high = low - 1;
			low -= min_of(reach, low);
		}
		for (; high < count && key_at(keys, stride, high) <= key; reach *= 2) {
			low = high + 1;
			high = min_of(high + reach, count);
		}
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (key_at(keys, stride, middle) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	if (!hint)
		return low;
	/* Requests are explained in order, and each walks backwards, which hides that from the CPU.
	 */
	if (low > *hint + 1)
		prefetch_bytes((const char *)keys + low * stride,
			       min_of((low - *hint) * stride, PREFETCH_BYTES));
	return *hint = low;
}

const char *paths_format(struct paths *paths, const char *format, ...)
{
	autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvformat(format, args);
	va_end(args);
	return intern_text(&paths->strings, text);
}

const char *paths_keep_scratch(struct paths *paths)
{
	const char *text = intern_text(&paths->strings, buffer_string(&paths->scratch));

	paths->scratch.size = 0;
	return text;
}

const char *history_task_name(struct history *host, u32 tid, u64 ns)
{
	const struct track *track = history_track(host, tid, ns);
	const struct canopy_task_entry *task = names_last_task(host->names, tid, ns);

	if (track && !names_task(host->names, tid, ns))
		return track_name(track, ns);
	if (task)
		ns = min_of(ns, lifetime_of(task)->died_ns - 1);
	names_add_task(&host->paths->scratch, host->names, tid, ns);
	return paths_keep_scratch(host->paths);
}

const char *history_interrupt_name(struct history *host, enum cpu_activity activity, u32 number,
				   u64 ns)
{
	u64 key = (u64)activity << 32 | number;
	const char *name = map_get(&host->interrupts, key);

	if (name)
		return name;
	cpu_activity_add_name(&host->paths->scratch, host->names, activity, number, ns);
	name = paths_keep_scratch(host->paths);
	map_put(&host->interrupts, key, (void *)name);
	return name;
}

struct track *history_track(const struct history *host, u32 tid, u64 ns)
{
	const struct tenancy *tenancy = map_get(&host->tenancies, tid);

	while (tenancy && tenancy->since_ns > ns && tenancy->earlier)
		tenancy = tenancy->earlier;
	return tenancy ? tenancy->track : NULL;
}

struct track *history_occupant(const struct history *host, u32 cpu, u64 ns)
{
	const struct cpu_track *track = cpu == STRETCH_NO_CPU ? NULL : &host->cpus[cpu];
	size_t count = track ? count_near(&track->occupants, start_ns, ns) : 0;

	while (count && track->occupants.items[count - 1].activity >= CPU_IRQ &&
	       track->occupants.items[count - 1].activity <= CPU_VECTOR)
		count--;
	if (!count || track->occupants.items[count - 1].activity != CPU_THREAD)
		return NULL;
	return history_serial(host, track->occupants.items[count - 1].number);
}

enum stretch_state stretch_state_of(u32 task_state, bool iowait)
{
	switch (task_state) {
	case CANOPY_TASK_BLOCKED:
		return iowait ? STRETCH_IOWAIT : STRETCH_BLOCKED;
	case CANOPY_TASK_STOPPED:
		return STRETCH_STOPPED;
	case CANOPY_TASK_TRACED:
		return STRETCH_TRACED;
	default:
		return iowait ? STRETCH_IO_SLEEP : STRETCH_SLEEPING;
	}
}

bool stretch_began_unseen(const struct history *host, const struct track *track,
			  const struct stretch *stretch)
{
	return stretch->start_ns <= trace_info(host->trace)->start_ns ||
	       (stretch > track->stretches.items && stretch[-1].state == STRETCH_UNKNOWN);
}

const struct stretch *stretch_first_sleep(const struct track *track, const struct stretch *first,
					  u64 until_ns)
{
	const struct stretch *end = track->stretches.items + track->stretches.count;

	for (const struct stretch *at = first; at < end && at->start_ns <= until_ns; at++)
		if (at->state == STRETCH_SLEEPING)
			return at;
	return NULL;
}

static const struct stretch *time_out_before(const struct track *track, const struct stretch *wait,
					     u64 part)
{
	u64 ran_ns = 0;

	if (!track->timed_out)
		return NULL;
	for (const struct stretch *at = wait; at-- > track->stretches.items;) {
		u64 ns = at[1].start_ns - at->start_ns;

		if (at->state == STRETCH_SLEEPING || at->state == STRETCH_UNKNOWN)
			return at->state == STRETCH_SLEEPING && at->kind == WAKE_TIMER &&
					       at->call == wait->call && ran_ns * part <= ns ?
				       at :
				       NULL;
		/* Being kept from a CPU is no sign that it did anything else. */
		ran_ns += at->state == STRETCH_RUNNABLE || at->state == STRETCH_THROTTLED ? 0 : ns;
	}
	return NULL;
}

const struct stretch *stretch_tried_before(const struct track *track, const struct stretch *wait)
{
	return time_out_before(track, wait, RETRY_PART);
}

const struct stretch *stretch_tried_slowly_before(const struct track *track,
						  const struct stretch *wait)
{
	const struct stretch *slow = time_out_before(track, wait, 1), *earlier = slow;

	for (int tries = 0; earlier && tries < SERIES_TRIES; tries++)
		earlier = stretch_tried_before(track, earlier);
	return earlier ? slow : NULL;
}

bool history_bulk_gap(const struct history *host, u64 from_ns, u64 to_ns)
{
	size_t count = count_until(&host->bulk_gaps, start_ns, to_ns);

	return count && host->bulk_gaps.items[count - 1].end_ns >= from_ns;
}

static void describe(struct history *host, struct track *track, const struct thread *thread, u64 ns)
{
	const char *name;

	thread_add_name(&host->paths->scratch, thread);
	name = paths_keep_scratch(host->paths);
	if (track->tid != thread->tid) {
		struct tenancy *tenancy = arena_alloc(&host->paths->arena, sizeof(*tenancy));

		*tenancy = (struct tenancy){ ns, track,
					     map_put(&host->tenancies, thread->tid, tenancy) };
	}
	track->tid = thread->tid;
	track->pid = thread->pid;
	track->version = thread->version;
	track->prio = thread->prio;
	track->role = role_of_thread(thread);
	if (!track->names.count)
		vec_push(&track->names, { ns, name });
	else if (vec_last(&track->names)->name != name)
		vec_push(&track->names, { max_of(ns, vec_last(&track->names)->ns), name });
}

static never_inline struct track *update_track(struct history *host, struct thread *thread, u64 ns)
{
	struct track **known = thread_data(thread, host->thread_slot), *track = *known;

	if (!track) {
		track = *known = arena_alloc(&host->paths->arena, sizeof(*track));
		while (host->tracks.count <= thread->serial)
			vec_push(&host->tracks, NULL);
		host->tracks.items[thread->serial] = track;
	}
	describe(host, track, thread, ns);
	return track;
}

static inline struct track *track_of(struct history *host, struct thread *thread, u64 ns)
{
	struct track *track = *(struct track **)thread_data(thread, host->thread_slot);

	return likely(track && track->version == thread->version) ? track :
								    update_track(host, thread, ns);
}

struct track *history_sight(struct history *host, u32 tid, u64 ns)
{
	struct thread *thread =
		tid && tid != NO_TID ? thread_model_sight(host->threads, tid) : NULL;

	return thread ? track_of(host, thread, ns) : NULL;
}

/* The fields are given apart, as a copy of bits that were just set one by one is slow to read. */
static force_inline void append(struct history *host, struct track *track, u64 start_ns,
				enum stretch_state state, u32 call, u32 cpu, u32 kind, u32 link)
{
	const struct stretch *last = track->stretches.count ? vec_last(&track->stretches) : NULL;

	if (last && state < STRETCH_SLEEPING && last->state == state && last->link == link &&
	    last->kind == kind && last->call == call && last->cpu == cpu)
		return;
	*paged_add(&host->paths->pager, &track->stretches) =
		(struct stretch){ start_ns, link, state, kind, call, cpu };
}

static u32 short_cpu(const struct history *host, u32 cpu)
{
	return cpu < host->cpu_count ? cpu : STRETCH_NO_CPU;
}

/* A waker that has run since the window began has had no interval yet. */
static void meet_waker(struct history *host, const struct wake *wake)
{
	struct thread *waker = thread_model_find(host->threads, wake->waker_tid);

	if (waker)
		track_of(host, waker, wake->time_ns);
}

static void link_wake(struct history *host, struct stretch *stretch, const struct wake *wake)
{
	stretch->kind = wake->kind;
	stretch->cpu = short_cpu(host, wake->cpu);
	if (wake->kind == WAKE_THREAD || wake->kind == WAKE_FORK) {
		stretch->link = wake->waker_serial;
		if (!wake->waker_tid || wake->context != CANOPY_CONTEXT_TASK)
			stretch->kind = WAKE_INTERRUPT;
		else if (unlikely(!history_serial(host, wake->waker_serial)))
			meet_waker(host, wake);
	} else if (wake->kind == WAKE_FLOW) {
		stretch->link = connections_link(host, wake->flow, stretch->start_ns);
	} else if (wake->kind == WAKE_NETWORK) {
		stretch->link = datagrams_link(host, wake);
	} else if (wake->kind == WAKE_DEVICE) {
		stretch->link = wake->irq;
	}
	disks_link(host, stretch, wake);
}

static void append_wait(struct history *host, struct track *track,
			const struct thread_interval *interval, u32 call, u32 cpu)
{
	struct stretch *wait;

	if (interval->start_ns == interval->end_ns &&
	    !(interval->wake && interval->wake->kind == WAKE_FORK))
		return;
	append(host, track, interval->start_ns,
	       stretch_state_of(interval->task_state, interval->iowait), call, cpu, 0, 0);
	wait = vec_last(&track->stretches);
	if (interval->wake)
		link_wake(host, wait, interval->wake);
	track->timed_out |= interval->wake && interval->wake->kind == WAKE_TIMER;
	questions_see_wait(host, track, wait, interval->end_ns);
	if (wait->kind == WAKE_FORK && history_serial(host, wait->link))
		vec_push(&history_serial(host, wait->link)->children, track);
}

static void append_stays(struct history *host, struct track *track,
			 const struct thread_interval *interval, u32 call, u32 cpu)
{
	u64 start_ns = interval->start_ns;

	if (!interval->stay_count)
		append(host, track, start_ns, STRETCH_RUNNABLE, call, cpu, 0, 0);
	for (u32 i = 0; i < interval->stay_count; i++) {
		u64 end_ns =
			i + 1 < interval->stay_count ? interval->stays[i + 1].since_ns : TIME_NEVER;

		if (min_of(end_ns, interval->end_ns) <= start_ns)
			continue;
		append(host, track, start_ns, STRETCH_RUNNABLE, call,
		       short_cpu(host, interval->stays[i].cpu), 0, 0);
		start_ns = end_ns;
	}
}

static void append_interval(struct history *host, struct track *track,
			    const struct thread_interval *interval)
{
	u32 call = interval->syscall >= CALL_COMPAT ?
			   NO_CALL :
			   interval->syscall | (interval->compat ? CALL_COMPAT : 0);
	u32 cpu = short_cpu(host, interval->cpu);
	u64 start_ns = interval->start_ns;

	track->end_ns = interval->end_ns;
	if (interval->state < THREAD_INTERRUPTED)
		append(host, track, start_ns, STRETCH_RUNNING, call, cpu, 0, 0);
	else if (interval->state == THREAD_BLOCKED)
		append_wait(host, track, interval, call, cpu);
	else if (interval->state == THREAD_RUNNABLE)
		append_stays(host, track, interval, call, cpu);
	else if (interval->state == THREAD_THROTTLED)
		append(host, track, start_ns, STRETCH_THROTTLED, call, cpu, 0,
		       quota_number(host, interval->throttled_cgroup));
	else if (interval->state == THREAD_INTERRUPTED)
		append(host, track, start_ns, STRETCH_INTERRUPTED, call, cpu, interval->interrupt,
		       interval->interrupt_number);
	else
		append(host, track, start_ns, STRETCH_UNKNOWN, NO_CALL, cpu, 0, 0);
}

/* Another listener's cut must not split a wait, so the first piece gives way to the whole. */
static void on_interval(void *context, const struct thread_interval *interval)
{
	struct history *host = context;
	struct track *track = track_of(host, interval->thread, interval->start_ns);
	struct thread_interval whole;

	if (unlikely(interval->resumed)) {
		whole = *interval;
		whole.start_ns = track->cut_start_ns;
		track->stretches.count = track->cut_count;
		interval = &whole;
	} else if (unlikely(interval->open_end)) {
		track->cut_count = track->stretches.count;
		track->cut_start_ns = interval->start_ns;
	}
	append_interval(host, track, interval);
}

static void on_expect(void *context, struct thread *thread)
{
	struct history *host = context;
	const struct track *track = *(struct track **)thread_data(thread, host->thread_slot);
	const struct track *fetched =
		host->expected[host->expectations % ARRAY_SIZE(host->expected)];

	if (!track)
		return;
	prefetch_bytes(track, offsetof(struct track, cut_count));
	if (fetched && fetched->stretches.count)
		prefetch_bytes(vec_last(&fetched->stretches), 3 * sizeof(struct stretch));
	host->expected[host->expectations++ % ARRAY_SIZE(host->expected)] = track;
}

static void on_cpu_span(void *context, const struct cpu_span *span)
{
	struct history *host = context;

	paged_push(&host->paths->pager, &host->cpus[span->cpu].occupants,
		   { span->start_ns, span->activity == CPU_THREAD ? span->serial : span->number,
		     span->activity });
}

static void on_gap(void *context, const struct event *event)
{
	struct history *host = context;
	struct gap *last = host->bulk_gaps.count ? vec_last(&host->bulk_gaps) : NULL;

	if (event->lost->ring != CANOPY_RING_BULK)
		return;
	if (last && event->ts_ns <= last->end_ns)
		last->end_ns = max_of(last->end_ns, event->lost->until_ns);
	else
		vec_push(&host->bulk_gaps, { event->ts_ns, event->lost->until_ns });
}

static void on_exit_event(void *context, const struct event *event)
{
	struct track *track = history_sight(context, event->exit->tid, event->ts_ns);

	if (track && WIFEXITED(event->exit->status))
		track->finished_ns = event->ts_ns;
	else if (track)
		track->killed_ns = event->ts_ns;
}

/* Or else the new name would count only from the thread's next event. */
static void on_rename(void *context, const struct event *event)
{
	history_sight(context, event->rename->tid, event->ts_ns);
}

static void on_exec_args(void *context, const struct event *event)
{
	struct history *host = context;
	struct track *track = history_sight(host, event->text->tid, event->ts_ns);
	struct tail args = event_tail(event, 0);

	if (track)
		vec_push(&track->commands,
			 { event->ts_ns,
			   intern_add(&host->paths->strings, args.bytes, args.size)->bytes });
}

static void on_end(void *context)
{
	struct history *host = context;

	disks_end(host);
	connections_end(host);
	reasons_end(host);
	host->pass = NULL;
}

struct history *history_new(struct paths *paths, struct pass *pass, bool with_stacks)
{
	struct history *host = xcalloc(1, sizeof(*host));
	struct trace *trace = pass_trace(pass);

	host->paths = paths;
	host->trace = trace;
	host->pass = pass;
	host->names = trace_names(trace);
	host->namer = (struct wait_namer){ &paths->strings, host->names };
	host->number = paths->hosts.count;
	host->cpu_count = trace_info(trace)->cpus;
	host->cpus = xcalloc(host->cpu_count, sizeof(*host->cpus));
	for (u32 i = 0; i < host->cpu_count; i++) {
		host->cpus[i].text = paths_format(paths, "on cpu%u", i);
		host->cpus[i].idle_text = paths_format(paths, "on idle cpu%u", i);
		host->cpus[i].done_io = NO_IO;
	}
	host->threads = pass_threads(pass, &(struct thread_listener){ .context = host,
								      .interval = on_interval,
								      .cpu_span = on_cpu_span,
								      .expect = on_expect });
	host->thread_slot = thread_model_reserve(host->threads, sizeof(struct track *));
	disks_begin(host);
	connections_begin(host);
	datagrams_begin(host);
	pass_on(pass, CANOPY_EVENT_sched_process_exit, on_exit_event, host);
	pass_on(pass, CANOPY_EVENT_task_rename, on_rename, host);
	pass_on(pass, CANOPY_EVENT_lost, on_gap, host);
	pass_on(pass, CANOPY_EVENT_exec_args, on_exec_args, host);
	reasons_begin(host);
	stacks_begin(host, with_stacks);
	pass_on_end(pass, on_end, host);
	return host;
}

void history_free(struct history *host)
{
	vec_for_each(slot, &host->tracks) {
		struct track *track = *slot;

		if (!track)
			continue;
		paged_free(&track->stretches);
		vec_free(&track->names);
		paged_free(&track->samples);
		paged_free(&track->departures);
		paged_free(&track->ios);
		vec_free(&track->commands);
		vec_free(&track->children);
		vec_free(&track->marks);
		vec_free(&track->scopes);
		vec_free(&track->stalls);
		vec_free(&track->unanswered);
	}
	for (u32 i = 0; i < host->cpu_count; i++)
		paged_free(&host->cpus[i].occupants);
	vec_for_each(connection, &host->connection_list)
		connection_free(*connection);
	vec_for_each(quota, &host->quotas)
		map_free(&quota->users, NULL);
	vec_free(&host->quotas);
	map_free(&host->quota_places, NULL);
	vec_free(&host->stalls);
	vec_free(&host->shortages);
	vec_free(&host->io_limits);
	vec_free(&host->tracks);
	paged_free(&host->ios);
	vec_free(&host->connection_list);
	paged_free(&host->arrivals);
	vec_free(&host->overflows);
	datagrams_free(host);
	vec_free(&host->bulk_gaps);
	map_free(&host->tenancies, NULL);
	map_free(&host->disks, free);
	map_free(&host->interrupts, NULL);
	map_free(&host->connections, NULL);
	map_free(&host->late_replies, NULL);
	free(host->cpus);
	free(host);
}
