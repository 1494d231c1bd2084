/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's list of TCP connections at one moment. A connection that stays
 * silent has no events, so a capture carries a list from just before its window
 * and one from just after, among its opaque blocks (trace_symbols()).
 */
#ifndef TRACE_SOCKET_LIST_H
#define TRACE_SOCKET_LIST_H

#include <canopy/tables.h>

#include "base/cursor.h"
#include "trace/trace.h"

#define SOCKET_LIST_KIND 0x6b636f73 /* "sock" */

/* The ids are 0, and so are the statistics that count from when a flow was first seen. */
struct listed_socket {
	u64 active_ns; /* when it last sent data or received anything */
	struct canopy_flow_entry entry;
	struct canopy_estats stats;
};

void socket_list_begin(struct buffer *block, u64 taken_ns);
void socket_list_add(struct buffer *block, const struct listed_socket *socket);

struct socket_list {
	u64 taken_ns;
	u32 entry_size;
	u32 stats_size;
	struct cursor rest;
};

/* False if the block is not a list. */
bool socket_list_open(struct socket_list *list, const struct trace_symbols *block);
bool socket_list_next(struct socket_list *list, struct listed_socket *socket);

#endif
