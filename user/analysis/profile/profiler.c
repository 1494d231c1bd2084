// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/profile/profiler.h"

#include <math.h>
#include <stdio.h>

#include "analysis/profile/coverage.h"
#include "base/notice.h"
#include "base/units.h"
#include "model/picks.h"
#include "trace/advice.h"
#include "trace/meaning.h"
#include "trace/tracepoint.h"

#define NO_STACK UINT32_MAX
#define COUNTERS 256

/* How far from the leaf __schedule() can be, with the tracer's own frames above it. */
#define SCHEDULER_DEPTH 8

/* A thread left its CPU. */
struct departure {
	u64 ts_ns;
	u32 stack; /* NO_STACK until its offcpu event comes */
	struct task_tag tag;
};

struct profiled_thread {
	VEC(struct departure) departures; /* intervals are reported late, so there may be several */
	VEC(size_t) samples;
	u64 first_ran_ns;
	u64 on_cpu_ns;
};

struct profiled_tracepoint {
	u64 stacks;
	bool wanted;
};

struct profiler {
	struct profiler_options options;
	struct trace *trace;
	struct pass *pass;
	struct profile *profile;
	struct task_labels labels;
	struct thread_model *threads; /* NULL on the CPU alone */
	size_t slot;
	VEC(u32) frame_of; /* by stack_frame.id: 1 + the profile's frame, or 0 */
	VEC(u32) frames; /* the stack being made */
	u32 counter;
	u64 samples[COUNTERS];
	VEC(struct profiled_tracepoint) tracepoints; /* by index */
	const char *tracepoint; /* the name or pattern of those that are counted, or NULL */
	u64 hits, hits_with_stacks; /* of those */
	u64 idle_threads_ns;
};

static const char *counter_name(u32 counter)
{
	return meaning_name(CANOPY_IS_COUNTER, counter) ?: "unknown";
}

static void push_note(struct profiler *profiler, const char *text)
{
	vec_push(&profiler->frames,
		 profile_frame(profiler->profile, PROFILE_NOTE, text, strlen(text)));
}

enum profile_frame_kind profiler_frame_kind(const struct stack_frame *frame)
{
	if (frame->kind == STACK_KERNEL)
		return PROFILE_KERNEL;
	if (frame->inlined)
		return PROFILE_INLINED;
	return frame->kind == STACK_JIT ? PROFILE_JIT : PROFILE_USER;
}

static void push_frame(struct profiler *profiler, const struct stack_frame *frame)
{
	enum profile_frame_kind kind = profiler_frame_kind(frame);
	autofree char *placed = NULL;
	u32 *known;

	while (profiler->frame_of.count <= frame->id)
		vec_push(&profiler->frame_of, 0);
	known = &profiler->frame_of.items[frame->id];
	if (!*known) {
		const char *name = frame->label;

		if (frame->line)
			name = placed =
				xformat("%s (%s:%u)", name, basename(frame->source), frame->line);
		*known = 1 + profile_frame(profiler->profile, kind, name, strlen(name));
	}
	vec_push(&profiler->frames, *known - 1);
}

static u32 take_stack(struct profiler *profiler)
{
	u32 stack =
		profile_stack(profiler->profile, profiler->frames.items, profiler->frames.count);

	profiler->frames.count = 0;
	return stack;
}

static size_t scheduler_frames(const struct stack *stack)
{
	size_t count = 0;

	for (size_t i = 0; i < min_of(stack->kernel_count, SCHEDULER_DEPTH); i++)
		if (!strcmp(stack->frames[i]->label, "__schedule") ||
		    !strcmp(stack->frames[i]->label, "schedule"))
			count = i + 1;
	return count;
}

static u32 stack_of(struct profiler *profiler, const struct event *event, u32 root)
{
	static const struct stack none;
	const struct stack *stack =
		event_has_stack(event) ? pass_stack(profiler->pass, event) : &none;
	size_t skipped = event->id == CANOPY_EVENT_offcpu ? scheduler_frames(stack) : 0;

	vec_push(&profiler->frames, root);
	if (stack->user_cut)
		push_note(profiler, PROFILE_CUT);
	for (size_t i = stack->count; i-- > skipped;) {
		if (stack->kernel_cut && i + 1 == stack->kernel_count)
			push_note(profiler, PROFILE_CUT);
		push_frame(profiler, stack->frames[i]);
	}
	return take_stack(profiler);
}

static struct profiled_thread *state_of(const struct profiler *profiler, struct thread *thread)
{
	return thread_data(thread, profiler->slot);
}

static bool is_wanted_counter(struct profiler *profiler, const struct event *event)
{
	const struct canopy_capture_entry *capture;
	u32 counter = event->sample->counter;

	profiler->samples[counter]++;
	if (profiler->counter || profiler->tracepoint)
		return counter && counter == profiler->counter;
	capture = names_capture(trace_names(profiler->trace), event->ts_ns);
	if (profiler->options.event)
		profiler->counter =
			!strcmp(profiler->options.event, counter_name(counter)) ? counter : 0;
	else
		profiler->counter =
			capture && capture->sample_counter ? capture->sample_counter : counter;
	return counter && counter == profiler->counter;
}

static bool passes(const struct profiler *profiler, const struct event *event)
{
	return filter_where(profiler->options.choice.filter, trace_names(profiler->trace), event);
}

static void add_sample(void *context, const struct event *event)
{
	struct profiler *profiler = context;
	struct profile *profile = profiler->profile;
	u32 tid = event->sample->tid;
	struct thread *thread =
		profiler->threads ? thread_model_find(profiler->threads, tid) : NULL;
	struct task_tag tag;

	if (!filter_time(profiler->options.choice.filter, event->ts_ns) ||
	    !is_wanted_counter(profiler, event) || (profiler->threads && !thread) ||
	    !passes(profiler, event))
		return;
	tag = task_labels_tag(&profiler->labels, tid, event->ts_ns);
	if (!tag.wanted)
		return;
	if (thread)
		vec_push(&state_of(profiler, thread)->samples, profile->samples.count);
	profile_add(profile,
		    (struct profile_sample){ .ts_ns = event->ts_ns,
					     .weight = (double)(event->sample->period ?: 1),
					     .stack = stack_of(profiler, event, tag.root),
					     .labels = tag.labels });
}

/* With no choice made and nothing sampled, the first tracepoint that has a stack is shown. */
static bool is_wanted_hit(struct profiler *profiler, const struct event *event)
{
	const struct names *names = trace_names(profiler->trace);
	const struct tracepoint *tracepoint = event_tracepoint(names, event);
	struct profiled_tracepoint *state;

	if (!tracepoint)
		return false;
	if (!profiler->tracepoint && !profiler->options.event && event_has_stack(event) &&
	    !(trace_groups_ever(profiler->trace, 0, event->ts_ns) & CANOPY_GROUP_SAMPLE) &&
	    !profiler->counter) {
		profiler->tracepoint = tracepoint->name;
		for (size_t i = 0; i < profiler->tracepoints.count; i++)
			profiler->tracepoints.items[i].wanted = i == tracepoint->index;
	}
	while (profiler->tracepoints.count <= tracepoint->index) {
		const char *name = names_tracepoint_at(names, profiler->tracepoints.count)->name;

		vec_add(&profiler->tracepoints)->wanted =
			profiler->tracepoint && tracepoint_is_listed(profiler->tracepoint, name);
	}
	state = &profiler->tracepoints.items[tracepoint->index];
	state->stacks += event_has_stack(event);
	return state->wanted;
}

static void add_hit(void *context, const struct event *event)
{
	struct profiler *profiler = context;
	struct task_tag tag;

	if (!filter_time(profiler->options.choice.filter, event->ts_ns) ||
	    !is_wanted_hit(profiler, event) || !passes(profiler, event))
		return;
	profiler->hits++;
	profiler->hits_with_stacks += event_has_stack(event);
	tag = task_labels_tag(&profiler->labels, event->tracepoint->tid, event->ts_ns);
	if (tag.wanted)
		profile_add(profiler->profile,
			    (struct profile_sample){ .ts_ns = event->ts_ns,
						     .weight = 1,
						     .stack = stack_of(profiler, event, tag.root),
						     .labels = tag.labels });
}

static void note_departure(void *context, const struct event *event)
{
	struct profiler *profiler = context;
	u32 tid = event->id == CANOPY_EVENT_offcpu ? event->sample->tid :
						     event->sched_switch->prev_tid;
	const struct filter *filter = profiler->options.choice.filter;
	struct thread *thread = thread_model_find(profiler->threads, tid);
	struct profiled_thread *state;
	struct departure *last;

	if (!thread || (filter && event->ts_ns > filter->to_ns))
		return;
	state = state_of(profiler, thread);
	if (event->id == CANOPY_EVENT_sched_switch) {
		if (filter && event->ts_ns <= filter->from_ns)
			state->departures.count = 0;
		*vec_add(&state->departures) =
			(struct departure){ event->ts_ns, NO_STACK,
					    task_labels_tag(&profiler->labels, tid,
							    thread->named_ns) };
		return;
	}
	last = state->departures.count ? vec_last(&state->departures) : NULL;
	if (last && last->stack == NO_STACK && last->tag.wanted)
		last->stack = stack_of(profiler, event, last->tag.root);
}

/* Forgets all but the last departure that was no later than @ns, and gives that one. */
static const struct departure *departure_at(struct profiled_thread *state, u64 ns)
{
	struct departure *first = state->departures.items;
	size_t passed = 0;

	while (passed + 1 < state->departures.count && first[passed + 1].ts_ns <= ns)
		passed++;
	state->departures.count -= passed;
	if (passed)
		memmove(first, first + passed, state->departures.count * sizeof(*first));
	return state->departures.count && first->ts_ns <= ns ? first : NULL;
}

static void push_waker(struct profiler *profiler, const struct wake *wake)
{
	const struct names *names = trace_names(profiler->trace);
	scoped(buffer_free) struct buffer text = { 0 };

	buffer_text(&text, wake ? "[woken by " : "[not woken");
	if (wake && wake->kind == WAKE_THREAD)
		buffer_text(&text, names_comm(names, wake->waker_tid, wake->time_ns) ?: "a thread");
	else if (wake && wake->kind == WAKE_DISK && wake->device)
		names_add_device(&text, names, wake->device, wake->time_ns);
	else if (wake)
		buffer_text(&text, wake_kind_name(wake->kind));
	buffer_char(&text, ']');
	push_note(profiler, buffer_string(&text));
}

static void push_wait(struct profiler *profiler, const struct thread_interval *interval,
		      bool has_stack)
{
	const char *call =
		syscall_name(trace_names(profiler->trace), interval->syscall, interval->compat);

	if (interval->state != THREAD_BLOCKED) {
		push_note(profiler, interval->state == THREAD_RUNNABLE	? "[runnable]" :
				    interval->state == THREAD_THROTTLED ? "[throttled]" :
									  "[not recorded]");
		return;
	}
	if (!has_stack) {
		autofree char *text = call && !interval->thread->kernel ?
					      xformat("[blocked in %s, no stack]", call) :
					      xstrdup("[blocked, no stack]");

		push_note(profiler, text);
	}
	if (profiler->options.wakers)
		push_waker(profiler, interval->wake);
}

/* Hundreds of kernel threads with nothing to do would bury every real wait. */
static bool is_idling(const struct profiler *profiler, const struct thread_interval *interval)
{
	return interval->state == THREAD_BLOCKED && interval->thread->kernel && !interval->iowait &&
	       !thread_is_uninterruptible(interval) &&
	       !filter_picks_tasks(profiler->options.choice.filter);
}

static void add_wait(struct profiler *profiler, const struct thread_interval *interval,
		     const struct departure *left)
{
	const struct thread *thread = interval->thread;
	struct task_tag tag =
		left ? left->tag :
		       task_labels_tag(&profiler->labels, thread->tid, thread->named_ns);
	bool has_stack = left && left->stack != NO_STACK;
	u64 length = interval->end_ns - interval->start_ns;

	if (!tag.wanted || !where_picks(interval, profiler->options.choice.filter,
					trace_names(profiler->trace), interval))
		return;
	if (is_idling(profiler, interval)) {
		profiler->idle_threads_ns += length;
		return;
	}
	if (has_stack) {
		struct profile_stack stack = profile_get_stack(profiler->profile, left->stack);

		for (size_t i = 0; i < stack.depth; i++)
			vec_push(&profiler->frames, stack.frames[i]);
	} else {
		vec_push(&profiler->frames, tag.root);
	}
	push_wait(profiler, interval, has_stack);
	profile_add(profiler->profile, (struct profile_sample){ .ts_ns = interval->start_ns,
								.weight = (double)length,
								.stack = take_stack(profiler),
								.labels = tag.labels,
								.measured = true });
}

/* With no wake-ups recorded, how a thread spent its time off the CPU is unknown, but not where. */
static bool is_off_cpu(const struct profiler *profiler, const struct thread_interval *interval,
		       const struct departure *left)
{
	if (interval->state != THREAD_UNKNOWN)
		return !thread_state_on_cpu(interval->state);
	return left && !trace_info(profiler->trace)->lost &&
	       trace_lacks_hook(profiler->trace, "sched_waking");
}

static void on_interval(void *context, const struct thread_interval *interval)
{
	struct profiler *profiler = context;
	struct profiled_thread *state = state_of(profiler, interval->thread);
	const struct departure *left = departure_at(state, interval->start_ns);

	if (interval->end_ns == interval->start_ns)
		return;
	if (is_off_cpu(profiler, interval, left)) {
		add_wait(profiler, interval, left);
		return;
	}
	/* It has run, so the stack with which it left the CPU does not explain its next wait. */
	if (left)
		memmove(state->departures.items, state->departures.items + 1,
			--state->departures.count * sizeof(*left));
	if (interval->state != THREAD_UNKNOWN) {
		state->first_ran_ns = state->first_ran_ns ?: interval->start_ns;
		state->on_cpu_ns += interval->end_ns - interval->start_ns;
	} else if (profiler->options.mode == PROFILER_WALL) {
		add_wait(profiler, interval, NULL);
	}
}

static void share_cpu_time(struct profiler *profiler, const struct thread *thread,
			   const struct profiled_thread *state)
{
	struct profile_sample *samples = profiler->profile->samples.items;
	double periods = 0, passed = 0, given_ns = 0;
	struct task_tag tag;

	vec_for_each(index, &state->samples)
		periods += samples[*index].weight;
	/* Each share is a whole number, as other tools want of folded stacks, and they add up. */
	vec_for_each(index, &state->samples) {
		passed += samples[*index].weight;
		samples[*index].weight =
			round((double)max_of(state->on_cpu_ns, 1) * (passed / periods)) - given_ns;
		given_ns += samples[*index].weight;
	}
	if (periods || !state->on_cpu_ns)
		return;
	tag = task_labels_tag(&profiler->labels, thread->tid, thread->named_ns);
	if (!tag.wanted)
		return;
	vec_push(&profiler->frames, tag.root);
	push_note(profiler, "[running, not sampled]");
	profile_add(profiler->profile, (struct profile_sample){ .ts_ns = state->first_ran_ns,
								.weight = (double)state->on_cpu_ns,
								.stack = take_stack(profiler),
								.labels = tag.labels,
								.measured = true });
}

static void on_gone(void *context, struct thread *thread)
{
	struct profiler *profiler = context;
	struct profiled_thread *state = state_of(profiler, thread);

	if (profiler->options.mode == PROFILER_WALL)
		share_cpu_time(profiler, thread, state);
	vec_free(&state->departures);
	vec_free(&state->samples);
}

struct profiler *profiler_new(struct pass *pass, const struct profiler_options *options,
			      struct profile *profile)
{
	struct profiler *profiler = xmalloc(sizeof(*profiler));
	const struct filter *filter = options->choice.filter;
	const struct thread_listener listener = {
		.context = profiler,
		.interval = on_interval,
		.gone = on_gone,
		.from_ns = filter ? filter->from_ns : 0,
		.to_ns = filter ? filter->to_ns : 0,
	};

	*profiler = (struct profiler){ *options, pass_trace(pass), pass, profile };
	task_labels_start(&profiler->labels, pass, profile, &options->choice);
	if (options->mode != PROFILER_OFF_CPU)
		pass_on(pass, CANOPY_EVENT_sample, add_sample, profiler);
	if (options->event && tracepoint_is_item(options->event))
		profiler->tracepoint = options->event;
	if (options->mode == PROFILER_ON_CPU) {
		pass_on(pass, CANOPY_EVENT_tracepoint, add_hit, profiler);
		return profiler;
	}
	profiler->threads = pass_threads(pass, &listener);
	profiler->slot = thread_model_reserve(profiler->threads, sizeof(struct profiled_thread));
	pass_on(pass, CANOPY_EVENT_sched_switch, note_departure, profiler);
	pass_on(pass, CANOPY_EVENT_offcpu, note_departure, profiler);
	return profiler;
}

struct trace_sampling profiler_missed_ticks(const struct trace *trace, u64 duration_ns)
{
	struct trace_sampling rate = trace_sampling(trace);

	if (rate.achieved_hz <= 0 || rate.achieved_hz > 0.95 * rate.asked_hz ||
	    (double)rate.asked_hz * (double)duration_ns < 100.0 * NS_PER_S)
		return (struct trace_sampling){ 0 };
	return rate;
}

double profiler_true_period(const struct trace_sampling *rate, double period)
{
	return fabs(period * rate->asked_hz / NS_PER_S - 1) < 0.01 ?
		       round(NS_PER_S / rate->achieved_hz) :
		       period;
}

static void allow_for_missed_ticks(const struct profiler *profiler)
{
	struct profile *profile = profiler->profile;
	struct trace_sampling rate = profiler_missed_ticks(profiler->trace, profile->duration_ns);

	if (!rate.asked_hz)
		return;
	vec_for_each(sample, &profile->samples)
		sample->weight = profiler_true_period(&rate, sample->weight);
	notice(NOTICE_INFO, "%s: the timer reached %.0f of %u Hz, so each sample stands for %s",
	       trace_info(profiler->trace)->name, rate.achieved_hz, rate.asked_hz,
	       format_duration((u64)(NS_PER_S / rate.achieved_hz)).text);
}

static void add_other_tracepoints(const struct profiler *profiler, struct buffer *others)
{
	for (size_t i = 0; i < profiler->tracepoints.count; i++) {
		const struct profiled_tracepoint *state = &profiler->tracepoints.items[i];

		if (state->stacks && !state->wanted)
			buffer_format(others, "%s%s (%" PRIu64 " hits)", others->size ? ", " : "",
				      names_tracepoint_at(trace_names(profiler->trace), i)->name,
				      state->stacks);
	}
}

static struct error *describe_samples(const struct profiler *profiler)
{
	const char *name = trace_info(profiler->trace)->name, *event = profiler->options.event;
	scoped(buffer_free) struct buffer others = { 0 };
	const char *shown =
		profiler->counter ? counter_name(profiler->counter) : profiler->tracepoint;
	struct profile *profile = profiler->profile;

	for (u32 i = 0; i < COUNTERS; i++)
		if (profiler->samples[i] && i != profiler->counter)
			buffer_format(&others, "%s%s (%" PRIu64 " samples)",
				      others.size ? ", " : "", counter_name(i),
				      profiler->samples[i]);
	add_other_tracepoints(profiler, &others);
	if (event && !profiler->counter && !profiler->hits)
		return error_new("%s: no samples of %s: it has %s", name, event,
				 others.size ? buffer_string(&others) : "none of any counter");
	if (others.size)
		notice(NOTICE_INFO, "%s: showing %s; --event chooses one of the others: %s", name,
		       shown ?: "no samples", buffer_string(&others));
	if (profiler->hits_with_stacks < profiler->hits)
		notice(NOTICE_PARTIAL,
		       "%s: %" PRIu64 " of %" PRIu64 " hits of %s were recorded without a stack",
		       name, profiler->hits - profiler->hits_with_stacks, profiler->hits, shown);
	if (profiler->counter == CANOPY_COUNTER_CPU_CLOCK)
		allow_for_missed_ticks(profiler);
	else if (shown)
		profile->unit = PROFILE_EVENTS;
	snprintf(profile->event, sizeof(profile->event), "%s", shown ?: "");
	return NULL;
}

static struct error *describe_waits(const struct profiler *profiler, u64 start_ns, u64 end_ns)
{
	const char *name = trace_info(profiler->trace)->name;
	struct advice advice = trace_advice(
		profiler->trace, trace_is_foreign(profiler->trace) ? "offcpu" : "default,offcpu");
	struct profile *profile = profiler->profile;

	if (!(trace_groups_ever(profiler->trace, start_ns, end_ns) & CANOPY_GROUP_SCHED))
		return error_new("%s has no scheduler events: %s", name, advice.text);
	if (!(trace_groups_always(profiler->trace, start_ns, end_ns) & CANOPY_GROUP_OFFCPU))
		notice(NOTICE_PARTIAL, "%s: waits have stacks only with the offcpu group: %s", name,
		       advice.text);
	if (profiler->idle_threads_ns)
		notice(NOTICE_INFO,
		       "%s: left out %s for which kernel threads had no work; --comm '*' keeps it",
		       name, format_duration(profiler->idle_threads_ns).text);
	snprintf(profile->event, sizeof(profile->event), "%s",
		 profiler->options.mode == PROFILER_WALL ? "wall" : "off-cpu");
	return NULL;
}

static void notice_coverage(const struct profiler *profiler, u64 start_ns, u64 end_ns)
{
	u64 covered_ns =
		min_of(coverage_start_ns(profiler->trace, &profiler->options, start_ns), end_ns);

	if (covered_ns > start_ns)
		notice(NOTICE_PARTIAL, "%s: the stacks of the first %s have been overwritten",
		       trace_info(profiler->trace)->name,
		       format_duration(covered_ns - start_ns).text);
	if (profiler->options.mode != PROFILER_OFF_CPU)
		coverage_notice_cpus(profiler->trace, start_ns, end_ns);
}

struct error *profiler_finish(struct profiler *profiler, u64 start_ns, u64 end_ns)
{
	struct profile *profile = profiler->profile;
	struct error *err;

	notice_coverage(profiler, start_ns, end_ns);
	profile->unit = PROFILE_NS;
	profile->start_ns = start_ns;
	profile->duration_ns = end_ns > start_ns ? end_ns - start_ns : 0;
	err = profiler->threads ? describe_waits(profiler, start_ns, end_ns) :
				  describe_samples(profiler);
	task_labels_free(&profiler->labels);
	vec_free(&profiler->tracepoints);
	vec_free(&profiler->frame_of);
	vec_free(&profiler->frames);
	free(profiler);
	return err;
}
