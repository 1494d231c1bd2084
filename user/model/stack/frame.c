// SPDX-License-Identifier: GPL-2.0-or-later
#include "model/stack/site.h"
#include "symbol/demangle.h"

static const char *scratch_string(struct stacks *stacks)
{
	const char *text = stacks_string(stacks, buffer_string(&stacks->scratch));

	stacks->scratch.size = 0;
	return text;
}

/* Its strings are interned, so equal frames have equal bytes. */
static const struct stack_frame *share(struct stacks *stacks, const struct stack_frame *frame)
{
	const u64 key[] = { (uintptr_t)frame->name,
			    (uintptr_t)frame->object,
			    (uintptr_t)frame->build_id,
			    (uintptr_t)frame->source,
			    frame->line,
			    frame->kind << 2 | frame->named << 1 | frame->inlined };
	u32 id = intern_add(&stacks->frames, key, sizeof(key))->id;
	struct stack_frame *copy;

	if (id < stacks->frames_by_id.count)
		return stacks->frames_by_id.items[id];
	copy = arena_copy(&stacks->arena, frame, sizeof(*frame));
	copy->id = id;
	vec_push(&stacks->frames_by_id, copy);
	stacks->bytes += 3 * sizeof(*frame);
	return copy;
}

static void describe_unnamed(struct stacks *stacks, const struct site *site,
			     struct stack_frame *frame)
{
	const struct place *place = site->place;
	const char *slash = strrchr(place->object, '/');
	const char *file = slash ? slash + 1 : place->object;

	frame->offset = site->address;
	frame->label = place->object;
	if (place->kind == PLACE_FILE && file[0] != '[') {
		buffer_format(&stacks->scratch, "[%s]", file);
		frame->label = scratch_string(stacks);
	}
	if (place->kind == PLACE_FILE || place->kind == PLACE_MODULE)
		buffer_format(&stacks->scratch, "%s+", file);
	buffer_format(&stacks->scratch, "0x%" PRIx64, site->address);
	frame->name = scratch_string(stacks);
}

static void describe(struct stacks *stacks, const struct site *site, size_t index,
		     struct stack_frame *frame)
{
	const struct source_frame *name = &site->names[index];

	frame->named = true;
	frame->inlined = index + 1 < site->name_count;
	frame->name = name->name;
	if (!stacks->options.mangled) {
		demangle(&stacks->scratch, name->name);
		frame->name = scratch_string(stacks);
	}
	frame->label = frame->name;
	if (stacks->options.lines && *name->source) {
		frame->source = name->source;
		frame->line = name->line;
	}
}

void site_make_frames(struct stacks *stacks, struct site *site)
{
	static const enum stack_frame_kind kinds[PLACE_KINDS] = {
		[PLACE_KERNEL] = STACK_KERNEL, [PLACE_MODULE] = STACK_KERNEL,
		[PLACE_FILE] = STACK_USER,     [PLACE_JIT] = STACK_JIT,
		[PLACE_UNKNOWN] = STACK_USER,
	};
	const struct place *place = site->place;
	size_t count = site->names && stacks->options.inlines ? site->name_count : 1;

	site->frames = arena_alloc(&stacks->arena, count * sizeof(void *));
	site->frame_count = (u8)count;
	stacks->bytes += count * sizeof(void *);
	for (size_t i = 0; i < count; i++) {
		struct stack_frame frame = { .kind = kinds[place->kind],
					     .object = place->object,
					     .build_id = place->build_id,
					     .source = "" };

		if (site->names)
			describe(stacks, site, site->name_count - count + i, &frame);
		else
			describe_unnamed(stacks, site, &frame);
		site->frames[i] = share(stacks, &frame);
	}
}
