/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lays one recording out on a timeline: a track for each CPU and each thread,
 * lanes for disks, and instants for marks, messages, samples and TCP trouble.
 * Requests, recorded or imported, come with their spans and critical paths.
 */
#ifndef ANALYSIS_CHRONICLE_H
#define ANALYSIS_CHRONICLE_H

#include "model/request.h"
#include "model/stack.h"
#include "report/timeline.h"
#include "trace/filter.h"
#include "trace/trace.h"

struct chronicle;

struct chronicle *chronicle_new(struct timeline *timeline, struct trace *trace,
				const struct filter *filter, struct stacks *stacks);
void chronicle_feed(struct chronicle *chronicle, const struct event *event);

/* Frees it. */
void chronicle_finish(struct chronicle *chronicle);

void chronicle_requests(struct timeline *timeline, struct request_set *set);

#endif
