/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bytes of a file or pipe, decompressed if they start like gzip, zstd or xz. */
#ifndef SOURCE_INFLOW_H
#define SOURCE_INFLOW_H

#include "base/error.h"

struct inflow;

/* @head is what has been read from @fd already. @fd stays the caller's. */
struct inflow *inflow_new(int fd, const void *head, size_t size);

/* Fills @to unless the data ends first. *@size is set even on failure. */
must_check struct error *inflow_read(struct inflow *flow, void *to, size_t room, size_t *size);

/* How many bytes of the descriptor's, and of the head, have been decoded. */
u64 inflow_taken(const struct inflow *flow);

/* The data ended inside a compressed stream. */
bool inflow_was_cut(const struct inflow *flow);

void inflow_free(struct inflow *flow);

#endif
