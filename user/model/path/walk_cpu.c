// SPDX-License-Identifier: GPL-2.0-or-later
/* Accounts for time on a CPU, and for waits for one. */
#include "model/path/walk.h"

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

/*
 * Interrupts still come while a task cannot be preempted. A storm of them on top of a soft
 * interrupt looks like that to the module, so those that were recorded keep their time.
 */
static bool has_preemption_off(const struct walk *walk, struct step *step)
{
	u64 since_ns;
	const struct reason_mark *scope =
		scope_before(step->track, walk_now(walk, step), &since_ns);

	step_raise_floor(step, since_ns);
	return scope && scope->reason == CANOPY_WAIT_PREEMPT_OFF;
}

/* Takes the whole stay on a CPU at once, so that its samples speak for all of it. */
void walk_run(struct walk *walk, struct step step, const struct stretch *last)
{
	const struct stretch *first = last;
	bool stuck;

	while (first > step.track->stretches.items && (s64)first->start_ns > step.floor_ns &&
	       first[-1].state <= STRETCH_INTERRUPTED)
		first--;
	step_raise_floor(&step, first->start_ns);
	if (walk->with_stacks)
		step.stack = stack_of_run(step.track, step.floor_ns, walk_now(walk, &step));
	stuck = step.track->scopes.count && has_preemption_off(walk, &step);
	if (step.track->scopes.count && !stuck && walk_scope(walk, &step))
		return;
	for (const struct stretch *at = last + 1; at-- > first;) {
		if (at->state == STRETCH_INTERRUPTED) {
			walk_emit(walk, &step, at->start_ns,
				  interruption(step.host, at, at->kind, at->link));
		} else if (!stuck) {
			walk_emit_cause(walk, &step, at->start_ns, CAUSE_RUNNING,
					walk_holder(walk, &step), NULL, NULL);
		} else if (walk_now(walk, &step) > step.floor_ns) {
			struct step piece = step;

			step_raise_floor(&piece, at->start_ns);
			walk_scope(walk, &piece);
		}
	}
}

void walk_runnable(struct walk *walk, const struct step *step, const struct stretch *stretch)
{
	struct cpu_track *cpu =
		stretch->cpu == STRETCH_NO_CPU ? NULL : &step->host->cpus[stretch->cpu];
	size_t count = cpu ? count_near(&cpu->occupants, start_ns, walk_now(walk, step) - 1) : 0;

	while (count-- && walk_now(walk, step) > step->floor_ns) {
		const struct occupant *occupant = &cpu->occupants.items[count];
		const struct track *rival = occupant->activity == CPU_THREAD ?
						    history_serial(step->host, occupant->number) :
						    NULL;
		struct step turn = *step;

		step_raise_floor(&turn, occupant->start_ns);
		if (rival == step->track)
			rival = NULL;
		if (rival && rival->scopes.count && walk_behind_stuck(walk, &turn, rival))
			return;
		if (occupant->activity >= CPU_IRQ && occupant->activity <= CPU_VECTOR)
			walk_emit(walk, &turn, turn.floor_ns,
				  interruption(step->host, stretch, occupant->activity,
					       occupant->number));
		else
			walk_emit_cause(walk, &turn, turn.floor_ns, CAUSE_RUNNABLE,
					rival ? track_name(rival, walk_now(walk, step) - 1) : NULL,
					occupant->activity == CPU_IDLE ? cpu->idle_text : cpu->text,
					rival && rival->prio < FIRST_FAIR_PRIO ?
						wait_kind_of_reason(CANOPY_WAIT_CPU)->phrase :
						NULL);
		if (turn.floor_ns > (s64)occupant->start_ns)
			return;
	}
	walk_emit_cause(walk, step, step->floor_ns, CAUSE_RUNNABLE, NULL, NULL, NULL);
}

void walk_throttled(struct walk *walk, const struct step *step, const struct stretch *stretch)
{
	struct quota *quota = &step->host->quotas.items[stretch->link];

	walk_emit(walk, step, step->floor_ns,
		  (struct segment){ .cause = CAUSE_THROTTLED,
				    .culprit = quota->name,
				    .detail = cpu_text(step->host, stretch),
				    .cgroup = quota->name,
				    .used_by = quota_user(step->host, quota, stretch->start_ns) });
}
