// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace/socket_list.h"

void socket_list_begin(struct buffer *block, u64 taken_ns)
{
	u32 sizes[] = { sizeof(struct canopy_flow_entry), sizeof(struct canopy_estats) };

	buffer_add(block, &taken_ns, sizeof(taken_ns));
	buffer_add(block, sizes, sizeof(sizes));
}

void socket_list_add(struct buffer *block, const struct listed_socket *socket)
{
	buffer_add(block, socket, sizeof(*socket));
}

bool socket_list_open(struct socket_list *list, const struct trace_symbols *block)
{
	list->rest = cursor_over(block->bytes, block->size);
	list->taken_ns = cursor_u64(&list->rest);
	list->entry_size = cursor_u32(&list->rest);
	list->stats_size = cursor_u32(&list->rest);
	return block->kind == SOCKET_LIST_KIND && !list->rest.overrun && list->entry_size &&
	       list->stats_size;
}

/* Layouts only grow at their ends. */
static void copy_layout(struct cursor *cursor, void *to, size_t size, size_t written)
{
	const void *from = cursor_take(cursor, written);

	if (from)
		memcpy(to, from, min_of(size, written));
}

bool socket_list_next(struct socket_list *list, struct listed_socket *socket)
{
	*socket = (struct listed_socket){ cursor_u64(&list->rest) };
	copy_layout(&list->rest, &socket->entry, sizeof(socket->entry), list->entry_size);
	copy_layout(&list->rest, &socket->stats, sizeof(socket->stats), list->stats_size);
	return !list->rest.overrun;
}
