/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is remembered of each host. history.c keeps threads and CPUs, disk.c
 * I/O, stacks.c code, reason.c what waits were for and connection.c TCP. Every
 * array is in time order, and times are on the host's own clock.
 *
 * The arrays that grow with the events are paged. They cannot be dropped as
 * requests end: the stall table, a connection's other end and the offsets of
 * clocks all change a path, and are known only once every host has been read.
 */
#ifndef MODEL_PATH_HISTORY_H
#define MODEL_PATH_HISTORY_H

#include "base/paged.h"
#include "model/path.h"
#include "trace/names.h"

enum stretch_state {
	STRETCH_RUNNING,
	STRETCH_INTERRUPTED,
	STRETCH_RUNNABLE,
	STRETCH_THROTTLED,
	STRETCH_UNKNOWN,
	STRETCH_SLEEPING,
	STRETCH_IO_SLEEP, /* interruptible, but counted as iowait: io_uring */
	STRETCH_STOPPED,
	STRETCH_TRACED,
	STRETCH_BLOCKED, /* uninterruptible */
	STRETCH_IOWAIT,
};

#define DEFAULT_PRIO 120
#define STRETCH_NO_CPU 0x3fff
#define CALL_COMPAT 0x200
#define NO_CALL 0x3ff

/* A thread's state until its next stretch. There are more of these than events. */
struct stretch {
	u64 start_ns;
	/*
	 * Interrupted: the interrupt's number. Throttled: a place in the
	 * host's quotas. A wait: a thread's serial, a place in the
	 * host's ios, arrivals or datagrams, or an interrupt, according to @kind.
	 */
	u32 link;
	u32 state : 4;
	u32 kind : 4; /* interrupted: enum cpu_activity; a wait: enum wake_kind */
	u32 call : 10;
	u32 cpu : 14; /* of a wait: where it was woken */
};

struct named {
	u64 ns;
	const char *name;
};

struct known_stack {
	const struct segment_stack *shown;
	const char *via; /* the kind of wait that its kernel frames show, or NULL */
	struct wait_site site;
};

struct stack_mark {
	u64 ns;
	const struct known_stack *stack;
};

typedef PAGED(struct stack_mark) stack_marks;

struct own_io {
	u64 ns;
	u32 index;
};

/* An entry of the module's stall table. */
struct kept_stall {
	const struct canopy_stall_entry *entry;
	u64 end_ns; /* of its last wait */
	struct stall stall;
};

/* A wait_reason event. With a duration it is a scope, which ends at @ns. */
struct reason_mark {
	u64 ns;
	u64 duration_ns;
	u64 cgroup;
	u32 holder_tid;
	u32 device;
	u8 reason;
	u8 holder;
	bool sampled;
	const struct kept_stall *kept; /* for a scope that came from the table */
};

struct reason_marks {
	struct reason_mark *items;
	size_t count;
	size_t room;
};

struct kept_stalls {
	const struct kept_stall **items;
	size_t count;
	size_t room;
};

/* What a thread last sent: on a connection, or to a thread that it woke from @peer_call. */
struct question {
	u64 ns;
	struct connection *connection;
	struct track *peer;
	u32 peer_call;
	const char *server; /* the address of a name server that it asked */
};

struct unanswered {
	u64 wait_ns; /* when the wait began */
	struct question question;
};

enum track_role {
	TRACK_USER,
	TRACK_KERNEL,
	TRACK_WORKER,
	TRACK_JOURNAL,
	TRACK_SOFTIRQ,
};

/* One thread. What each event needs comes first, up to @cut_count, and is fetched ahead. */
struct track {
	PAGED(struct stretch) stretches;
	u64 end_ns;
	u32 version;
	bool timed_out; /* a timer ended some wait of its */
	u32 pid;
	enum track_role role;
	struct question asked;
	size_t cut_count; /* the stretches before the last interval with an open end */
	u64 cut_start_ns; /* and when that interval began */
	u64 finished_ns; /* when it began to exit, unless a signal killed it; or 0 */
	u64 killed_ns; /* the same, if one did */
	size_t step; /* its place in the walk under way, from 1; else 0 */
	const struct hop *hop; /* by which a walk last came to it, or NULL */
	u32 tid;
	s32 prio; /* its last */
	VEC(struct named) names;
	VEC(struct named) commands;
	VEC(struct track *) children;
	stack_marks samples;
	stack_marks departures; /* from a CPU */
	PAGED(struct own_io) ios; /* by submission */
	struct reason_marks marks, scopes;
	struct kept_stalls stalls;
	VEC(struct unanswered) unanswered;
};

struct occupant {
	u64 start_ns;
	u32 number; /* a thread's serial, or an interrupt */
	u32 activity;
};

struct cpu_track {
	PAGED(struct occupant) occupants;
	const char *text; /* "on cpu2" */
	const char *idle_text;
	u32 done_io; /* what its latest completion ended, or NO_IO */
	bool just_done; /* the event being handled set @done_io */
};

#define NO_IO UINT32_MAX

/* In order of completion; what was still open comes last. A time not seen is 0. */
struct past_request {
	u64 completed_ns;
	u64 submitted_ns;
	u64 placed_ns; /* it had a request from here on */
	u64 issued_ns;
	u64 serial;
	const char *device;
	const char *operation;
	const char *queue_culprit;
	const char *device_culprit;
	const char *dirtier; /* whose pages a kernel thread was writing back, or NULL */
	u32 dev;
	u32 tid;
	u32 below; /* or NO_IO */
};

struct gap {
	u64 start_ns;
	u64 end_ns;
};

struct quota {
	u64 cgroup;
	const char *name;
	struct map users; /* by time */
};

struct history {
	struct paths *paths;
	struct trace *trace;
	const struct names *names;
	u32 number;
	u32 cpu_count;
	struct cpu_track *cpus;
	VEC(struct track *) tracks; /* by serial; may be NULL */
	struct map tenancies; /* by tid */
	PAGED(struct past_request) ios;
	struct map disks;
	struct map interrupts; /* their names */
	struct map connections; /* by id */
	VEC(struct connection *) connection_list;
	PAGED(struct arrival) arrivals;
	VEC(struct overflow) overflows;
	struct datagrams *datagrams;
	VEC(struct gap) bulk_gaps; /* of any CPU; they do not overlap */
	struct map late_replies; /* to a connection, by the time at which an inferred turn ends */
	struct wait_namer namer;
	struct kept_stalls stalls;
	struct kept_stalls shortages; /* those of memory that name who filled it */
	struct reason_marks io_limits;
	VEC(struct quota) quotas;
	struct map quota_places; /* by cgroup, counted from 1 */

	/* Only until the pass ends. */
	struct pass *pass;
	struct thread_model *threads;
	size_t thread_slot; /* holds a pointer to the thread's track */
	struct io_model *io_model;
	const struct track *expected[4]; /* that are being fetched */
	size_t expectations;
};

struct call_facts {
	const char *name;
	const char *text; /* "in futex" */
	const char *via;
	bool sends;
	bool sleeps; /* and can wait for nothing else */
};

struct paths {
	struct kernel_view view;
	VEC(struct history *) hosts;
	VEC(struct alignment *) alignments;
	struct call_facts calls[NO_CALL + 1];
	struct intern strings; /* with stacks and hops */
	struct map stacks; /* by the address of the one shown */
	struct arena arena;
	struct pager pager;
	struct buffer scratch;
};

size_t count_keys_until(const void *keys, size_t count, size_t stride, u64 key, size_t *hint);

static inline u64 key_at(const void *keys, size_t stride, size_t index)
{
	return *(const u64 *)((const char *)keys + index * stride);
}

/* A walk goes back one item at a time, so most answers are the last, or one less. */
static force_inline size_t count_keys_near(const void *keys, size_t count, size_t stride, u64 key,
					   size_t *hint)
{
	size_t last = *hint;

	if (last > 1 && last < count && key_at(keys, stride, last) > key &&
	    key_at(keys, stride, last - 2) <= key)
		return *hint = last - (key_at(keys, stride, last - 1) > key);
	return count_keys_until(keys, count, stride, key, hint);
}

/* How many of a vector's items, sorted by @field, have it no greater than @key. */
#define count_until(vec, field, key)                                                             \
	((vec)->count ? count_keys_until(&(vec)->items->field, (vec)->count, vec_item_size(vec), \
					 key, NULL) :                                            \
			0)

/* The same for a paged array. Its hint changes no answer, so it is set even if that is const. */
#define count_near(array, field, key)                                                            \
	((array)->count ? count_keys_near(&(array)->items->field, (array)->count,                \
					  vec_item_size(array), key, (size_t *)&(array)->hint) : \
			  0)

static inline bool stretch_waits(const struct stretch *stretch)
{
	return stretch->state >= STRETCH_SLEEPING;
}

static inline u64 stretch_end(const struct track *track, const struct stretch *stretch)
{
	return stretch == vec_last(&track->stretches) ? track->end_ns : stretch[1].start_ns;
}

static inline const char *track_name(const struct track *track, u64 ns)
{
	size_t count = track->names.count > 1 ? count_until(&track->names, ns, ns) : 1;

	return track->names.items[count ? count - 1 : 0].name;
}

static inline struct track *history_serial(const struct history *host, u32 serial)
{
	return serial < host->tracks.count ? host->tracks.items[serial] : NULL;
}

/* The thread that ended @wait, or NULL. */
static inline struct track *stretch_waker(const struct history *host, const struct stretch *wait)
{
	return wait->kind == WAKE_THREAD ? history_serial(host, wait->link) : NULL;
}

/* history.c */
enum stretch_state stretch_state_of(u32 task_state, bool iowait);
/* Whether it was under way when the window began, or a gap ended. */
bool stretch_began_unseen(const struct history *host, const struct track *track,
			  const struct stretch *stretch);
/* The first sleep among the stretches from @first on, if it starts by @until_ns; or NULL. */
const struct stretch *stretch_first_sleep(const struct track *track, const struct stretch *first,
					  u64 until_ns);
/* The same wait before it timed out and was tried again at once as @wait, or NULL. */
const struct stretch *stretch_tried_before(const struct track *track, const struct stretch *wait);

/* The same after several prompt tries, when one return may take as long as a time-out. */
const struct stretch *stretch_tried_slowly_before(const struct track *track,
						  const struct stretch *wait);
/* The thread on @cpu at @ns, or the one that an interrupt had taken it from; or NULL. */
struct track *history_occupant(const struct history *host, u32 cpu, u64 ns);
printf_like(2, 3) const char *paths_format(struct paths *paths, const char *format, ...);
/* Keeps the text in paths->scratch, and empties that. */
const char *paths_keep_scratch(struct paths *paths);
struct history *history_new(struct paths *paths, struct pass *pass, bool with_stacks);
void history_free(struct history *host);
/* While feeding: the thread that the last event showed to exist. NULL for 0 and NO_TID. */
struct track *history_sight(struct history *host, u32 tid, u64 ns);
/* The thread that had @tid at @ns, or else the first to have it; or NULL. */
struct track *history_track(const struct history *host, u32 tid, u64 ns);
bool history_bulk_gap(const struct history *host, u64 from_ns, u64 to_ns);
const char *history_task_name(struct history *host, u32 tid, u64 ns);
const char *history_interrupt_name(struct history *host, enum cpu_activity activity, u32 number,
				   u64 ns);

/* quota.c */
u32 quota_number(struct history *host, u64 cgroup);
/* The thread that had used the most of it by @ns, or NULL. */
const char *quota_user(struct history *host, struct quota *quota, u64 ns);

/* walk_unended.c: while feeding, for each wait as it is kept. */
void questions_see_wait(struct history *host, struct track *track, const struct stretch *wait,
			u64 end_ns);

/* disk.c */
void disks_begin(struct history *host);
void disks_end(struct history *host);
/* Makes @stretch a wait for the I/O whose completion woke it, if one did. */
void disks_link(struct history *host, struct stretch *stretch, const struct wake *wake);

/* stacks.c */
/* The stack of a wait may be all that tells its cause, so those are always kept. */
void stacks_begin(struct history *host, bool with_samples);
/* Where the thread left its CPU for this wait, or NULL. */
const struct known_stack *stack_of_wait(const struct track *track, const struct stretch *wait);
/* Its commonest sample in that time, or NULL. */
const struct known_stack *stack_of_run(const struct track *track, u64 from_ns, u64 to_ns);

/* link.c */
bool stretch_waits_for_io(struct paths *paths, const struct stretch *wait);
const struct call_facts *call_facts_find(struct paths *paths, u32 call);
enum track_role role_of_thread(const struct thread *thread);
const char *via_of_frames(const struct segment_stack *stack);
const char *via_of_wait(struct paths *paths, const struct stretch *wait,
			const struct known_stack *stack, const struct track *waker);

static inline const struct call_facts *call_facts(struct paths *paths, u32 call)
{
	return likely(paths->calls[call].name) || call == NO_CALL ? &paths->calls[call] :
								    call_facts_find(paths, call);
}

#endif
