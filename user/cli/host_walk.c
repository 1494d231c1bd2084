// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/host_walk.h"

#include "cli/stack_options.h"

static void end_last(struct host_walk *walk)
{
	if (walk->begun)
		walk->end(walk->context, walk->input->hosts.items[walk->begun - 1]);
	stacks_free(walk->stacks);
	walk->stacks = NULL;
}

/* A recording with no events is noticed only when the next one starts. */
static void begin_up_to(struct host_walk *walk, size_t count)
{
	while (walk->begun < count && walk->input->hosts.items[walk->begun]->trace) {
		struct input *input = walk->input->hosts.items[walk->begun];

		end_last(walk);
		if (walk->with_stacks)
			walk->failure = error_first(
				walk->failure,
				stacks_from_args(&walk->stacks, walk->args, input->trace, false));
		walk->begin(walk->context, walk->begun++, input, walk->stacks);
	}
}

static void observe(u32 host, struct input *input, const struct event *event, void *context)
{
	struct host_walk *walk = context;

	begin_up_to(walk, host + 1);
	walk->event(walk->context, event);
}

struct error *host_walk_load(struct host_walk *walk, struct request_input *input,
			     const struct args *args, const char *const *paths, size_t count)
{
	struct error *err;

	walk->input = input;
	walk->args = args;
	input->observe = observe;
	input->context = walk;
	err = request_input_load(input, args, paths, count);
	if (!err)
		begin_up_to(walk, input->hosts.count);
	end_last(walk);
	return error_first(err, walk->failure);
}
