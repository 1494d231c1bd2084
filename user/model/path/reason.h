/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what a stretch of a thread's time was for, from the module's marks and stall table. */
#ifndef MODEL_PATH_REASON_H
#define MODEL_PATH_REASON_H

#include "model/path/history.h"

/* What a wait, or the part of it just before some time, was for. */
struct reason {
	const struct wait_kind *kind;
	u64 from_ns; /* it holds from here */
	bool last; /* and to the wait's end */
	bool inferred;
	const struct reason_mark *mark; /* either or both may be NULL */
	const struct kept_stall *kept;
	const struct track *holder; /* of a lock that neither of those tells of */
};

void reasons_begin(struct history *host);
void reasons_end(struct history *host);

/* False if only the waker can tell. @now_ns is within the wait, or its end. */
bool reason_of_wait(struct history *host, const struct track *track, const struct stretch *wait,
		    u64 now_ns, struct reason *reason);

/* The scope that holds just before @now_ns, or NULL. Either way, it is so back to @since_ns. */
const struct reason_mark *scope_before(const struct track *track, u64 now_ns, u64 *since_ns);

struct reason reason_of_scope(const struct reason_mark *scope);

/* The thread that holds the lock, or 0. */
u32 reason_holder(const struct reason *reason);

/* What it says if no holder is followed. */
struct segment reason_segment(struct history *host, const struct track *track,
			      const struct reason *reason);

/* The module's entry for this very wait, or NULL. */
const struct kept_stall *stall_of_wait(struct history *host, const struct track *track,
				       const struct stretch *wait);

/* The last time before @ns that io.max held back anyone's I/O on @device, or NULL. */
const struct reason_mark *io_limit_before(const struct history *host, u32 device, u64 ns);

#endif
