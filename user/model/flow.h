/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The state of each TCP connection, and what held its sender back. Events go
 * in, and memory follows the connections that are open. A flow's ports and
 * owner are in names_flow(): nothing here depends on the task that an event
 * happened to run on.
 */
#ifndef MODEL_FLOW_H
#define MODEL_FLOW_H

#include "trace/trace.h"

/* RFC 4898's three states. They sum to the time observed. */
struct flow_limits {
	u64 sender_ns; /* nothing to send, or no room in the send buffer */
	u64 receiver_ns;
	u64 congestion_ns; /* the congestion window, pacing and loss recovery */
};

/* Good until its gone() callback returns. Only @user is the listener's to change. */
struct flow {
	u32 id;
	u8 state; /* TCP_ESTABLISHED and the rest; 0 if not known */
	u8 ca_state;
	bool closed;
	u64 first_ns; /* its first event */
	u64 last_ns; /* its latest */
	u64 opened_ns; /* its opening was seen, so its counters started from 0; else 0 */
	u64 syn_ns; /* when it began to connect; 0 if it did not, or that was not seen */
	u64 established_ns; /* 0 if not seen */
	u64 stats_ns; /* when @stats were taken; 0 if there are none yet */
	struct canopy_estats stats;
	void *user;
};

/* What a flow's counters gained between two sets of statistics, right even across a gap. */
struct flow_step {
	u64 start_ns;
	u64 end_ns;
	const struct canopy_estats *before; /* all zero at a flow's opening */
	const struct canopy_estats *after;
	struct flow_limits limits; /* sums to its length */
};

/* Any callback may be NULL. */
struct flow_listener {
	void *context;
	/* After @flow has taken in one of its events, whatever the kind. */
	void (*event)(void *context, struct flow *flow, const struct event *event);
	/* A flow's steps join end to end. Its first has no length, unless its opening was seen. */
	void (*step)(void *context, struct flow *flow, const struct flow_step *step);
	/* An active open ended at @end_ns, and began at flow->syn_ns. */
	void (*connect)(void *context, struct flow *flow, u64 end_ns, bool established);
	/* It has closed, or the model is being freed. */
	void (*gone)(void *context, struct flow *flow);
};

struct flow_model;

struct flow_model *flow_model_new(struct trace *trace, const struct flow_listener *listener);
void flow_model_free(struct flow_model *model);

/* Takes every event of the trace in order, gaps included and not filtered by task. */
void flow_model_feed(struct flow_model *model, const struct event *event);

struct flow *flow_model_find(struct flow_model *model, u32 id);

/* Visits the flows that are not gone, in no order. */
void flow_model_each(struct flow_model *model, void (*visit)(void *context, struct flow *flow),
		     void *context);

/* The time from the flow's last statistics to @now_ns, all given to the limit that they named. */
struct flow_limits flow_limits_since(const struct flow *flow, u64 now_ns);

#endif
