// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/postmortem/wait_words.h"

#include <fnmatch.h>

#include "model/stall_entry.h"
#include "trace/meaning.h"

/* What the kernel keeps no holder of. The innermost frame that fits counts. */
static const struct {
	const char *pattern, *name, *phrase;
} objects[] = {
	{ "*wait_for_completion*", "completion", "a completion" },
	{ "*wait_for_common*", "completion", "a completion" },
	{ "folio_wait_*", "page", "a page" },
	{ "__folio_lock*", "page", "a page" },
	{ "wait_on_page_*", "page", "a page" },
	{ "__lock_page*", "page", "a page" },
	{ "__wait_on_buffer", "buffer", "a buffer" },
	{ "__lock_buffer", "buffer", "a buffer" },
};

void wait_words_start(struct wait_words *words, const struct scene *scene,
		      const struct chains *chains)
{
	const struct names_snapshot *all =
		names_snapshot(scene->names, CANOPY_TABLE_inflight, SNAPSHOT_LAST);

	*words = (struct wait_words){ scene, chains };
	for (size_t i = 0; all && i < all->count; i++) {
		const struct canopy_inflight_entry *io = all->inflight[i];
		const void *other = map_get(&words->ios, io->tid);

		if (!other || lifetime_of(io)->born_ns < lifetime_of(other)->born_ns)
			map_put(&words->ios, io->tid, (void *)io);
	}
}

void wait_words_free(struct wait_words *words)
{
	intern_free(&words->kept);
	map_free(&words->ios, NULL);
}

const struct stack *wait_words_stack(const struct wait_words *words, const struct task_end *task)
{
	const struct canopy_stall_entry *stall = task->stall ?: task->seen_by;
	static const struct stack none;

	if (!stall)
		return &none;
	return stacks_name_kernel(words->scene->stacks,
				  (const u64 *)(task->stall ? stall->frames : stall->head_frames),
				  CANOPY_STALL_FRAMES, lifetime_of(stall)->born_ns);
}

/* It may have exited. */
static const char *name_task(const struct wait_namer *namer, u32 tid, u64 ns)
{
	const struct canopy_task_entry *task = names_last_task(namer->names, tid, ns);

	return tid ? wait_format(namer, "%s/%u", task ? task->comm : "?", tid) : NULL;
}

/* What is worth adding where the holder is in doubt. */
static const char *doubt_of(struct wait_words *words, const struct wait_namer *namer,
			    const struct task_end *task, const struct task_wait *wait)
{
	const struct canopy_stall_entry *stall = task->stall;
	const struct task_end *last = map_get(&words->chains->by_tid, stall->last_tid);

	if (!wait->last_holder)
		return "";
	if (stall->holder == CANOPY_HOLDER_READERS)
		return wait_format(namer, ", of whom the last to come was %s%s", wait->last_holder,
				   last && last->depth && last->chain == task->chain ?
					   " (a deadlock, if it has the lock still)" :
					   "");
	if (stall->holder == CANOPY_HOLDER_GONE)
		return wait_format(namer, " (the last to exit at its address was %s)",
				   wait->last_holder);
	return wait_format(namer, " (or else left by a task that exited, such as %s)",
			   wait->last_holder);
}

/*
 * A lock has only its owner's address, which passes to a new task when the owner exits. That is
 * worth saying only if this one makes an unlikely holder: the waiter, or asleep outside any driver.
 */
static bool is_doubtful(struct wait_words *words, const struct task_end *task)
{
	const struct task_end *holder = task->holder;
	const struct stack *stack;

	if (task->stall->holder != CANOPY_HOLDER_SEEN)
		return true;
	if (!holder || !holder->blocked || holder->activity->state != CANOPY_TASK_SLEEPING ||
	    task_wants_lock(holder) || holder->activity->syscall == task->activity->syscall)
		return false;
	stack = wait_words_stack(words, holder);
	for (size_t i = 0; i < stack->count; i++)
		if (strcmp(stack->frames[i]->object, "[kernel]") != 0)
			return false;
	return true;
}

static void describe_lock(struct wait_words *words, const struct wait_namer *namer,
			  const struct task_end *task, struct task_wait *wait)
{
	const struct canopy_stall_entry *stall = task->stall;
	struct wait_facts facts = { wait_kind_of_reason(stall->reason),
				    .holder_status = stall->holder,
				    .holder = stall_entry_holder(namer, stall),
				    .lock_name = stall->lock_name };
	struct segment segment = wait_segment(namer, &facts);

	wait->waits_for = meaning_name(CANOPY_IS_WAIT_REASON, stall->reason);
	wait->holder = facts.holder;
	if (is_doubtful(words, task))
		wait->last_holder = name_task(namer, stall->last_tid, words->scene->end_ns);
	wait->lock_phrase = segment.lock;
	if (*stall->lock_name)
		wait->lock = wait_format(namer, "%s", stall->lock_name);
	else if (stall->lock)
		wait->lock =
			wait_format(namer, stall->lock > UINT16_MAX ? "%#" PRIx64 : "#%" PRIu64,
				    (u64)stall->lock);
	wait->phrase = wait_format(namer, "waiting for %s, %s%s%s", segment.lock, segment.phrase,
				   doubt_of(words, namer, task, wait),
				   stall->deadlock && !task->chain->cycle && !task->holder ?
					   ", in a deadlock of which some tasks are missing" :
					   "");
}

static const char *find_object(const struct segment_stack *stack, struct task_wait *wait)
{
	for (u32 depth = 0; stack && depth < stack->depth; depth++) {
		for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
			if (!fnmatch(objects[i].pattern, stack->frames[depth], 0)) {
				wait->waits_for = objects[i].name;
				return objects[i].phrase;
			}
		}
	}
	return NULL;
}

/* A task's own I/O tells more than the one disk that was busy. */
static void describe_io(struct wait_words *words, const struct wait_namer *namer,
			const struct task_end *task, const char *object, struct task_wait *wait)
{
	const struct canopy_inflight_entry *io = map_get(&words->ios, task->activity->tid);
	u32 device = io ? io->device : task->stall ? task->stall->device : 0;

	wait->doing = "io";
	wait->waits_for = wait->waits_for ?: "io";
	wait->device = wait_device_name(namer, device, words->scene->end_ns);
	wait->phrase = wait_format(namer, "waiting for I/O%s%s%s%s", device ? " on " : "",
				   wait->device ?: "", object ? ", for " : "", object ?: "");
}

static void describe_wait(struct wait_words *words, const struct wait_namer *namer,
			  const struct task_end *task, const struct segment_stack *stack,
			  struct task_wait *wait)
{
	const struct wait_kind *kind =
		task->stall ? wait_kind_of_reason(task->stall->reason) : NULL;
	struct wait_site site = wait_site_of(stack);
	const char *object;

	kind = wait_kind_refined(kind, site.kind) ?: site.kind;
	if (task_wants_lock(task) && kind->cause == CAUSE_LOCK) {
		describe_lock(words, namer, task, wait);
		return;
	}
	object = find_object(stack, wait);
	if (kind && kind->cause == CAUSE_LOCK) {
		wait->waits_for = kind->phrase;
		wait->phrase = wait_format(namer, "waiting for %s, holder unknown", kind->detail);
	} else if (kind && !cause_is_disk(kind->cause) && task->stall) {
		struct stall stall = stall_of_entry(namer, words->scene->stacks, task->stall,
						    words->scene->end_ns);
		autofree char *text = verdict_text(&stall.verdict);

		wait->waits_for = cause_names[kind->cause];
		wait->phrase = intern_text(namer->kept, text);
	} else if (task->activity->iowait || (kind && cause_is_disk(kind->cause)) ||
		   (task->activity->state == CANOPY_TASK_BLOCKED &&
		    map_get(&words->ios, task->activity->tid))) {
		describe_io(words, namer, task, object, wait);
	} else if (object) {
		wait->phrase = wait_format(namer, "waiting for %s, holder unknown", object);
	} else {
		wait->phrase = wait_format(namer, "%s%s%s", wait->doing,
					   site.function ? " in " : "", site.function ?: "");
	}
}

static const char *doing_of(const struct task_end *task)
{
	if (!task->blocked)
		return "running";
	switch (task->activity->state) {
	case CANOPY_TASK_BLOCKED:
		return "blocked";
	case CANOPY_TASK_STOPPED:
	case CANOPY_TASK_TRACED:
		return "stopped";
	default:
		return "asleep";
	}
}

struct task_wait wait_words_of(struct wait_words *words, const struct task_end *task)
{
	const struct wait_namer namer = { &words->kept, words->scene->names };
	struct task_wait wait = { name_task(&namer, task->activity->tid, words->scene->end_ns),
				  .doing = doing_of(task) };
	const struct stack *stack = wait_words_stack(words, task);
	const struct segment_stack *kept =
		stack->count ? segment_stack_keep(namer.kept, stack) : NULL;
	scoped(buffer_free) struct buffer frames = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < stack->count; i++)
		scene_add_frame(&frames, &count, stack->frames[i]->name, stack->frames[i]->object);
	wait.frames = intern_text(namer.kept, buffer_string(&frames));
	if (!task->blocked)
		wait.phrase = task->rank ? "waiting for a CPU" : wait.doing;
	else
		describe_wait(words, &namer, task, kept, &wait);
	return wait;
}
