/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Events in CTF, one for one. Those that LTTng's kernel tracer also has take
 * its names and fields, so that analyses written for it work; the rest keep
 * their own.
 */
#ifndef CLI_LTTNG_H
#define CLI_LTTNG_H

#include "model/stack.h"
#include "output/ctf.h"
#include "trace/names.h"

struct lttng {
	struct ctf *ctf;
	const struct names *names;
	struct stacks *stacks;
	const struct event *event;
	struct buffer text;
};

void lttng_write(struct lttng *lttng, const struct event *event);

#endif
