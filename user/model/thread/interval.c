// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens, revises and reports a task's intervals. */
#include "model/thread/state.h"

static inline void deliver(struct thread_model *model, const struct thread_interval *interval)
{
	interval->thread->total_ns[interval->state] += interval->end_ns - interval->start_ns;
	if (model->listener.interval)
		model->listener.interval(model->listener.context, interval);
}

static void deliver_clipped(struct thread_model *model, struct thread_interval interval)
{
	interval.start_ns = max_of(interval.start_ns, model->listener.from_ns);
	if (interval.end_ns > model->listener.to_ns) {
		interval.end_ns = model->listener.to_ns;
		interval.open_end = true;
		interval.wake = NULL;
	}
	if (interval.start_ns < interval.end_ns)
		deliver(model, &interval);
}

/* Reports the open interval as far as @end_ns, and leaves the rest of it open. */
void interval_report(struct thread_model *model, struct task *task, u64 end_ns)
{
	struct thread_interval *open = &task->open;

	if (end_ns <= open->start_ns && !open->wake)
		return;
	open->end_ns = end_ns;
	if (task->in_call && end_ns > task->call.start_ns)
		task->call.state_ns[open->state] +=
			end_ns - max_of(open->start_ns, task->call.start_ns);

	if (likely(open->start_ns >= model->listener.from_ns && end_ns <= model->listener.to_ns))
		deliver(model, open);
	else
		deliver_clipped(model, *open);
	open->start_ns = end_ns;
	open->wake = NULL;
}

/* The same, for a state that goes on. */
void interval_cut(struct thread_model *model, struct task *task, u64 end_ns)
{
	task->open.open_end = true;
	interval_report(model, task, end_ns);
	task->open.open_end = false;
}

static inline void show_stays(struct task *task)
{
	task->open.stays = task->stays.items;
	task->open.stay_count = state_waits(task->open.state) ? task->stays.count : 0;
}

static inline void set_state(struct thread_model *model, struct task *task, enum thread_state state)
{
	bool waited = state_waits(task->open.state);

	if (!waited && state_waits(state)) {
		task->waiting_slot = model->waiting.count;
		vec_push(&model->waiting, task);
	} else if (waited && !state_waits(state)) {
		struct task *last = model->waiting.items[--model->waiting.count];

		model->waiting.items[task->waiting_slot] = last;
		last->waiting_slot = task->waiting_slot;
	}
	task->open.state = state;
	task->unseen = false;
}

/* The open interval turns out to have been in another state. */
void interval_revise(struct thread_model *model, struct task *task, enum thread_state state)
{
	set_state(model, task, state);
	show_stays(task);
	if (state == THREAD_UNKNOWN)
		task->open.since_ns = task->open.start_ns;
	if (state != THREAD_BLOCKED) {
		task->open.task_state = THREAD_NO_NUMBER;
		task->open.iowait = false;
	}
}

static inline void begin(struct thread_model *model, struct task *task, enum thread_state state,
			 u64 now_ns)
{
	set_state(model, task, state);
	task->open = (struct thread_interval){
		.thread = &task->thread,
		.state = state,
		.start_ns = now_ns,
		.since_ns = now_ns,
		.cpu = task->cpu,
		.syscall = task->in_call ? task->call.syscall : THREAD_NO_NUMBER,
		.compat = task->in_call ? task->call.compat : task->compat,
		.task_state = THREAD_NO_NUMBER,
	};
	task->stays.count = 0;
}

/* Replaces the open interval, which has been reported. */
void interval_begin(struct thread_model *model, struct task *task, enum thread_state state,
		    u64 now_ns)
{
	begin(model, task, state, now_ns);
}

void interval_on_cpu(struct thread_model *model, struct task *task, const struct cpu *cpu,
		     u64 now_ns)
{
	const struct handler *handler = cpu->depth ? &cpu->handlers[cpu->depth - 1] : NULL;

	if (handler && !(handler->activity == CPU_SOFTIRQ && task->softirq_thread)) {
		begin(model, task, THREAD_INTERRUPTED, now_ns);
		task->open.interrupt = handler->activity;
		task->open.interrupt_number = handler->number;
		return;
	}
	begin(model, task, task->in_call ? THREAD_SYSCALL : THREAD_RUNNING, now_ns);
	task->open.coarse = cpu->bulk_gap;
}

void interval_stay(struct task *task, u32 cpu, u64 since_ns)
{
	if (unlikely(task->stays.count == task->stays.room) &&
	    task->stays.items == task->first_stays)
		task->stays.items = xmemdup(task->first_stays, sizeof(task->first_stays));
	vec_push(&task->stays, (struct queue_stay){ .since_ns = since_ns, .cpu = cpu });
	show_stays(task);
}

/* Starts a wait for task->cpu. */
void interval_queue(struct thread_model *model, struct task *task, u64 now_ns, bool preempted)
{
	u64 cgroup = unlikely(model->throttles) ? throttle_holding(model, task) : 0;

	begin(model, task, cgroup ? THREAD_THROTTLED : THREAD_RUNNABLE, now_ns);
	task->open.throttled_cgroup = cgroup;
	task->open.preempted = preempted;
	interval_stay(task, task->cpu, now_ns);
}
