// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/span_plan.h"

#include "model/span_link.h"

struct planner {
	struct span_steps todo; /* the earliest on top */
	struct span_steps children;
};

static u64 length_of(const struct span_step *step)
{
	return step->end_ns - step->start_ns;
}

static int last_finished_first(const void *left, const void *right)
{
	const struct span *a = ((const struct span_step *)left)->span;
	const struct span *b = ((const struct span_step *)right)->span;

	return compare_of(b->end_ns, a->end_ns) ?: compare_of(a->index, b->index);
}

static void list_children(const struct span_step *parent, struct span_steps *children)
{
	children->count = 0;
	for (struct span *child = parent->span->first_child; child; child = child->next_sibling) {
		struct span_step step = { child, max_of(child->start_ns, parent->start_ns),
					  min_of(child->end_ns, parent->end_ns) };

		if (!child->asynchronous && step.start_ns < step.end_ns)
			vec_push(children, step);
	}
	vec_sort(children, last_finished_first);
}

/* Short calls that run side by side under a long parent are not made sequential. */
static bool nearly_precedes(const struct span_step *before, const struct span_step *after,
			    const struct span_step *parent)
{
	u64 overlap = before->end_ns - after->start_ns;

	return before->span->origin == ORIGIN_IMPORT && overlap <= (length_of(parent) - 1) / 100 &&
	       overlap < length_of(before) / 2 && overlap < length_of(after) / 2;
}

/* Keeps the children on the path, latest first. Returns the parent's time outside them. */
static u64 choose_children(const struct span_step *parent, struct span_steps *children,
			   u64 *overlap)
{
	u64 cursor = parent->end_ns, own = 0;
	size_t kept = 0;

	vec_for_each(child, children) {
		if (child->end_ns <= cursor) {
			own += cursor - child->end_ns;
		} else if (kept && nearly_precedes(child, &children->items[kept - 1], parent)) {
			*overlap += child->end_ns - cursor;
			span_repaired(child->span, REPAIR_OVERLAP);
		} else {
			continue;
		}
		cursor = child->start_ns;
		children->items[kept++] = *child;
	}
	children->count = kept;
	return own + cursor - parent->start_ns;
}

static void pay(struct span_step *step, u64 *debt)
{
	u64 paid = step->own ? min_of(*debt, length_of(step)) : 0;

	step->end_ns -= paid;
	*debt -= paid;
}

static void push_own(struct planner *planner, struct span *span, u64 start, u64 end, u64 *debt)
{
	if (start >= end)
		return;
	vec_push(&planner->todo, (struct span_step){ span, start, end, true });
	pay(vec_last(&planner->todo), debt);
}

static void expand(struct planner *planner, const struct span_step *parent)
{
	size_t first = planner->todo.count;
	u64 cursor = parent->end_ns, overlap = 0, debt = 0, own;

	list_children(parent, &planner->children);
	own = choose_children(parent, &planner->children, &overlap);
	vec_for_each(child, &planner->children) {
		push_own(planner, parent->span, child->end_ns, cursor, &debt);
		if (child->end_ns > cursor && overlap > own)
			child->end_ns = cursor;
		else if (child->end_ns > cursor)
			debt += child->end_ns - cursor;
		vec_push(&planner->todo, *child);
		cursor = child->start_ns;
	}
	push_own(planner, parent->span, parent->start_ns, cursor, &debt);
	for (size_t i = planner->todo.count; debt && i > first; i--)
		pay(&planner->todo.items[i - 1], &debt);
}

void span_plan(const struct request *request, struct span_steps *steps)
{
	struct span *root = request->root;
	struct planner planner = { 0 };

	steps->count = 0;
	vec_push(&planner.todo, (struct span_step){ root, root->start_ns, root->end_ns });
	while (planner.todo.count) {
		struct span_step step = planner.todo.items[--planner.todo.count];

		if (!step.own)
			expand(&planner, &step);
		else if (length_of(&step))
			vec_push(steps, step);
	}
	vec_free(&planner.todo);
	vec_free(&planner.children);
}

void span_plan_note_repairs(const struct request *request)
{
	struct span_steps steps = { 0 };
	bool imported = false;

	for (u32 i = 1; i < request->span_count; i++) {
		struct span *span = request->spans[i];

		if (span->origin != ORIGIN_IMPORT || span->asynchronous)
			continue;
		imported = true;
		if (span->start_ns < span->parent->start_ns || span->end_ns > span->parent->end_ns)
			span_repaired(span, REPAIR_CLIPPED);
	}
	if (imported)
		span_plan(request, &steps);
	vec_free(&steps);
}
