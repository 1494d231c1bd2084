/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a wait was for. The module gives a reason for some waits, and the stack
 * tells of others. The walk and the stall table both judge them here.
 */
#ifndef MODEL_WAIT_H
#define MODEL_WAIT_H

#include "model/segment.h"
#include "trace/names.h"

struct wait_kind {
	enum cause cause;
	const char *detail; /* of a lock, what it is called */
	const char *phrase;
	const char *via; /* to the holder of a lock */
	/* A completion makes room for it, so it looks like a wait for the disk. */
	bool ends_with_io;
	/* A timer that ends the wait starts the next try: the waiter has not given up. */
	bool retried;
};

/* @reason is an enum canopy_wait_reason. NULL if it names no cause. */
const struct wait_kind *wait_kind_of_reason(u32 reason);

extern const struct wait_kind wait_polled_lock, wait_interpreter_lock;

/* What a wait in the system call of that name is for, or NULL. */
const char *via_of_call(const char *name);

/* Whether such a wait is the fault of a limit, a stop or a stuck CPU, whoever ends it. */
bool wait_kind_is_imposed(const struct wait_kind *kind);

struct wait_site {
	const char *function; /* the innermost that says something, or NULL */
	const struct wait_kind *kind; /* or NULL */
	/* What the program's own frames show, if the call is a futex or a sleep. */
	const struct wait_kind *own_lock;
	bool polls_lock;
};

/* @stack may be NULL. */
struct wait_site wait_site_of(const struct segment_stack *stack);

/* To the module, a file system that it did not see frozen is any per-CPU rwsem. A stack knows. */
const struct wait_kind *wait_kind_refined(const struct wait_kind *kind,
					  const struct wait_kind *by_stack);

/* How a thread got from a wait to the scheduler, or into the kernel, says nothing. */
bool frame_is_plumbing(const char *frame);

/* Where names come from, and where they are kept. */
struct wait_namer {
	struct intern *kept;
	const struct names *names;
};

/* What is known of one wait, as in the wait_reason event. Any field but the first may be 0. */
struct wait_facts {
	const struct wait_kind *kind;
	u64 ns; /* a time in it */
	u64 cgroup;
	u32 device;
	u32 holder_status; /* enum canopy_holder */
	const char *holder; /* comm/tid */
	const char *lock_name;
	bool realtime;
};

printf_like(2, 3) const char *wait_format(const struct wait_namer *namer, const char *format, ...);
const char *wait_cgroup_name(const struct wait_namer *namer, u64 cgroup);
const char *wait_device_name(const struct wait_namer *namer, u32 device, u64 ns);
/* "an inode's lock", "the mutex rtnl_mutex" */
const char *wait_lock_name(const struct wait_namer *namer, const struct wait_facts *facts);

/* An I/O limit that only a stack shows is taken to be that of the thread's own cgroup. */
void wait_guess_cgroup(const struct wait_namer *namer, struct wait_facts *facts, u32 tid);

/* The cause, culprit and words of a wait whose holder, if it has one, is not followed. */
struct segment wait_segment(const struct wait_namer *namer, const struct wait_facts *facts);

#endif
