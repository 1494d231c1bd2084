/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads requests, and on the way shows a visitor each recording's events, one recording at a time.
 */
#ifndef CLI_HOST_WALK_H
#define CLI_HOST_WALK_H

#include "cli/request_input.h"
#include "model/stack.h"

struct host_walk {
	void *context;
	bool with_stacks; /* else begin() is given none */
	void (*begin)(void *context, u32 host, struct input *input, struct stacks *stacks);
	void (*event)(void *context, const struct event *event);
	/* Follows every begin(), even after a failure. */
	void (*end)(void *context, struct input *input);

	/* The walk's own. */
	struct request_input *input;
	const struct args *args;
	u32 begun;
	struct stacks *stacks;
	struct error *failure;
};

/* As request_input_load(). */
must_check struct error *host_walk_load(struct host_walk *walk, struct request_input *input,
					const struct args *args, const char *const *paths,
					size_t count);

#endif
