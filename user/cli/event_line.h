/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An event as a line for people or a line of JSON. Both are driven by the
 * layouts, so a new event or field appears in them with no change here.
 */
#ifndef CLI_EVENT_LINE_H
#define CLI_EVENT_LINE_H

#include "model/stack.h"
#include "trace/trace.h"

struct event_printer;

/* The trace and the stacks must outlive it. */
struct event_printer *event_printer_new(struct trace *trace, struct stacks *stacks, bool json,
					bool colour);
void event_printer_free(struct event_printer *printer);

/* Appends the event that the trace gave last, and a newline. */
void event_print(struct event_printer *printer, const struct event *event, struct buffer *out);

#endif
