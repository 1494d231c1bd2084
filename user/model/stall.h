/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stall is time that a thread lost against its will: one long wait, or a run of
 * short ones for one reason. The module's table has them for hours (stall_entry.h),
 * and the history shows the latest in more detail (paths_find_stalls()).
 */
#ifndef MODEL_STALL_H
#define MODEL_STALL_H

#include "model/verdict.h"
#include "model/wait.h"
#include "trace/filter.h"

struct stall {
	u32 tid, pid;
	const char *comm;
	u64 start_ns, end_ns; /* from its first wait to its last */
	u64 duration_ns; /* how much of that it waited */
	u64 longest_ns; /* of one wait */
	u32 similar; /* lesser stalls of its kind that the table has only counted */
	bool lasts; /* it had not ended when the input did */
	bool kernel; /* a kernel thread */
	bool background; /* it has asked for less than its share of the CPU */
	const struct wait_kind *kind; /* what the thread itself waited for, or NULL */
	struct wait_facts facts; /* of that, for a stall from the table */
	const char *via; /* what its system call waits for, or NULL */
	const struct segment_stack *stack; /* its own, or NULL */
	struct verdict verdict;
};

struct stalls {
	struct stall *items;
	size_t count;
	size_t room;
};

/* Whether it is long enough to be a stall. This needs no verdict. */
bool stall_is_long(const struct stall *stall);

/* Whether an operator would want to hear of it. */
bool stall_matters(const struct stall *stall);

/* Whether it is of a task that @filter picks, and reaches into its time. */
bool stall_is_picked(const struct stall *stall, const struct filter *filter,
		     const struct names *names);

/* Whether it is the verdict's cause, or the thread's own: a lock's holder may wait for a disk. */
bool stall_has_cause(const struct stall *stall, enum cause cause);

/* "db/933 lost 840 ms: it was ...", for the caller to free. */
char *stall_sentence(const struct stall *stall);

/* For qsort(). */
int stall_worst_first(const void *left, const void *right);

#endif
