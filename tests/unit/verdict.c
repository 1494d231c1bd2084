// SPDX-License-Identifier: GPL-2.0-or-later
/* What waits were for, the sentences that say so, and which of them are stalls. */
#include <stdio.h>

#include "scene.h"
#include "unit.h"

#define ROOT_CGROUP 1
#define APP_CGROUP 2
#define SDA (8 << 20)

#define REASON(ms, who, why, ...)                                                         \
	STAGE(s, ms, who, wait_reason, reason, .tid = (who), .reason = CANOPY_WAIT_##why, \
	      __VA_ARGS__)
#define HELD_BY(who) .holder = CANOPY_HOLDER_SEEN, .holder_tid = (who)

static struct paths *paths;

static struct scene *begin(void)
{
	struct scene *s = scene_new(0, 0);

	PLANT_ENTRY(s->builder, 1, 0, device, .dev = SDA, .name = "sda");
	PLANT_ENTRY(s->builder, 1, 0, cgroup, .id = ROOT_CGROUP);
	PLANT_ENTRY(s->builder, 1, 0, cgroup, .id = APP_CGROUP, .parent = ROOT_CGROUP,
		    .name = "app");
	return s;
}

static void leave(struct scene *s, u32 tid, double ms, enum canopy_task_state state)
{
	STAGE(s, ms, tid, sched_switch, switch, .prev_tid = tid, .prev_state = state,
	      .prev_syscall = CANOPY_NO_SYSCALL);
}

static void wake(struct scene *s, u32 tid, double ms, u32 waker)
{
	STAGE(s, ms, waker, sched_waking, waking, .tid = tid, .prio = 120, .waker_tid = waker);
	STAGE(s, ms, tid, sched_switch, switch, .next_tid = tid);
}

static const char *say(const struct verdict *verdict)
{
	static char line[400];
	autofree char *text = verdict_text(verdict);

	snprintf(line, sizeof(line), "%s%.0f %s: %s", verdict->at_least ? "at least " : "",
		 (double)verdict->duration_ns / MS, verdict_certainty(verdict), text);
	return line;
}

static const char *verdict_of(u32 tid, double from_ms, double to_ms)
{
	const struct kernel_view *view = paths_view(paths);
	struct segments path = { 0 };
	struct verdict verdict;

	view->explain(view, &(struct thread_range){ 0, tid, from_ms * MS, to_ms * MS }, true,
		      &path);
	verdict = verdict_of_path(&path);
	vec_free(&path);
	return say(&verdict);
}

/* NULL past the last. */
static const char *stall_at(size_t index)
{
	struct stalls stalls = { 0 };
	const char *text;

	paths_find_stalls(paths, 0, NULL, &stalls);
	text = index < stalls.count ? say(&stalls.items[index].verdict) : NULL;
	vec_free(&stalls);
	return text;
}

START_TEST(many_short_pauses_outweigh_one_longer_sleep)
{
	struct scene *s = begin();

	scene_wait(s, API, 10, 310, CALL_NANOSLEEP, BY_TIMER);
	for (int ms = 400; ms < 1400; ms += 2) {
		REASON(ms - 0.1, API, DIRTY_PAGES, .device = SDA, .holder = CANOPY_HOLDER_INFERRED,
		       .holder_tid = DB);
		scene_wait(s, API, ms, ms + 1.5, CALL_WRITE | CALL_IOWAIT, BY_TIMER);
	}
	paths = scene_play(s, NULL);
	ck_assert_str_eq(verdict_of(API, 5, 1400),
			 "750 inferred: paused for dirty pages on sda, most of which db/2 wrote");
	ck_assert_str_eq(stall_at(0),
			 "750 inferred: paused for dirty pages on sda, most of which db/2 wrote");
	ck_assert_ptr_null(stall_at(1));
}
END_TEST

START_TEST(a_mark_is_only_for_the_wait_that_it_fits)
{
	struct scene *s = begin();

	REASON(10, API, DIRTY_PAGES, .device = SDA);
	scene_wait(s, API, 20, 320, CALL_NANOSLEEP, BY_TIMER);
	scene_wait(s, API, 400, 700, CALL_WRITE | CALL_IOWAIT, BY_TIMER);
	paths = scene_play(s, NULL);
	ck_assert_str_eq(verdict_of(API, 20, 320), "300 seen: asleep until a timer in nanosleep");
	ck_assert_str_eq(verdict_of(API, 400, 700),
			 "300 unknown: waiting for an unknown reason (in write until a time-out)");
}
END_TEST

START_TEST(whoever_continues_a_thread_did_not_stop_it)
{
	struct scene *s = begin();

	REASON(10, API, SIGNAL, HELD_BY(DB));
	leave(s, API, 10, CANOPY_TASK_STOPPED);
	wake(s, API, 510, OTHER);
	/* Ctrl-Z, which no task sends. */
	REASON(2000, API, SIGNAL, .holder = CANOPY_HOLDER_UNKNOWN);
	leave(s, API, 2000, CANOPY_TASK_STOPPED);
	wake(s, API, 9000, OTHER);
	paths = scene_play(s, NULL);
	ck_assert_str_eq(stall_at(0), "500 seen: stopped with a signal, by db/2");
	ck_assert_ptr_null(stall_at(1));
}
END_TEST

START_TEST(a_lock_that_changes_hands_blames_each_holder)
{
	struct scene *s = begin();

	REASON(10, API, MUTEX, HELD_BY(DB));
	leave(s, API, 10, CANOPY_TASK_BLOCKED);
	scene_wait(s, OTHER, 5, 790, CALL_NANOSLEEP, BY_TIMER);
	REASON(400, API, MUTEX, HELD_BY(DB), .sampled = 1);
	REASON(800, API, MUTEX, HELD_BY(OTHER), .sampled = 1);
	wake(s, API, 900, OTHER);
	paths = scene_play(s, NULL);
	assert_path(API, 10, 900,
		    "790 running db/2 via kernel-lock, 100 running other/3 via kernel-lock");
	ck_assert_str_eq(stall_at(0),
			 "890 seen: waiting for a kernel mutex, held by db/2, which was running");
}
END_TEST

START_TEST(a_late_mark_of_a_mutex_does_not_explain_a_sleep)
{
	struct scene *s = begin();

	scene_wait(s, API, 10, 200, CALL_FUTEX, BY(DB));
	scene_wait(s, API, 201, 220, CALL_NANOSLEEP, BY_TIMER);
	REASON(100, API, FUTEX, HELD_BY(DB), .sampled = 1);
	STAGE(s, 210, OTHER, wait_reason, reason, .tid = API, .reason = CANOPY_WAIT_FUTEX,
	      HELD_BY(DB), .sampled = 1);
	scene_play(s, NULL);
	assert_path(API, 10, 220, "190 running db/2 via futex, 1 running api/1, 19 timer api/1");
	assert_path(API, 201, 205, "4 timer api/1");
}
END_TEST

START_TEST(a_quota_that_a_fork_storm_used_is_blamed_on_no_bystander)
{
	struct scene *s = begin();

	for (u32 tid = OTHER; tid < CAST_END; tid++)
		leave(s, tid, 5, CANOPY_TASK_SLEEPING);
	for (int ms = 0; ms <= 1000; ms += 1000) {
		scene_wait(s, API, ms + 10, ms + 490, CALL_NANOSLEEP, BY_TIMER);
		STAGE(s, ms + 499, API, cgroup_throttle, throttle, .cgroup = ROOT_CGROUP,
		      .target_cpu = API);
		leave(s, API, ms + 500, CANOPY_TASK_RUNNABLE);
		STAGE(s, ms + 700, API, cgroup_unthrottle, throttle, .cgroup = ROOT_CGROUP,
		      .target_cpu = API);
		STAGE(s, ms + 700, API, sched_switch, switch, .next_tid = API);
	}
	STAGE(s, 1100, DB, sched_thin_begin, thin, .tid = DB, .on_cpu = 1);
	STAGE(s, 1900, DB, sched_thin_end, thin, .tid = DB, .on_cpu = 1);
	paths = scene_play(s, NULL);
	ck_assert_str_eq(verdict_of(API, 500, 700),
			 "200 seen: out of CPU quota in /, which db/2 used up");
	ck_assert_str_eq(verdict_of(API, 1500, 1700), "200 seen: out of CPU quota in /");
}
END_TEST

START_TEST(a_spin_is_the_holders_time)
{
	struct scene *s = begin();

	REASON(300, API, INODE_LOCK, HELD_BY(DB), .duration_ns = 200 * MS);
	paths = scene_play(s, NULL);
	assert_path(API, 50, 350,
		    "50 running api/1, 200 running db/2 via kernel-lock, 50 running api/1");
}
END_TEST

START_TEST(a_wait_that_has_not_ended_is_followed)
{
	struct scene *s = begin();

	REASON(10, API, MUTEX, HELD_BY(DB));
	leave(s, API, 10, CANOPY_TASK_BLOCKED);
	REASON(20, DB, RWSEM, HELD_BY(API));
	leave(s, DB, 20, CANOPY_TASK_BLOCKED);
	paths = scene_play(s, NULL);
	ck_assert_str_eq(
		verdict_of(API, 20, SCENE_END),
		"at least 99980 seen: waiting for a kernel mutex, held by db/2, which was waiting for an rwsem, held by api/1, in a deadlock");
}
END_TEST

START_TEST(a_time_out_is_explained_by_the_peer_while_that_is_busy)
{
	struct scene *s = begin();

	scene_wait(s, DB, 5, 10, CALL_EPOLL_WAIT, BY(API));
	scene_wait(s, API, 11, 511, CALL_EPOLL_WAIT, BY_TIMER);
	/* This time the peer goes back to its wait at once, as a logger would. */
	scene_wait(s, DB, 900, 2000, CALL_EPOLL_WAIT, BY(API));
	scene_wait(s, DB, 2002, 3000, CALL_EPOLL_WAIT, BY_TIMER);
	scene_wait(s, API, 2001, 2501, CALL_EPOLL_WAIT, BY_TIMER);
	paths = scene_play(s, NULL);
	ck_assert_str_eq(verdict_of(API, 11, 511),
			 "500 inferred: timed out waiting for db/2, which was running");
	ck_assert_str_eq(verdict_of(API, 2001, 2501),
			 "500 inferred: asleep until a timer in epoll_wait");
	ck_assert_ptr_null(stall_at(0));
}
END_TEST

#define SPINNER 9

/* A thread of api's process that has CPU 2 from the start. */
static struct scene *begin_with_spinner(void)
{
	struct scene *s = begin();

	builder_task(s->builder, SPINNER, API, "spinner");
	STAGE(s, 2, DB, sched_switch, switch, .prev_tid = DB, .next_tid = SPINNER);
	return s;
}

static void spinner_stops(struct scene *s, double ms)
{
	STAGE(s, ms, DB, sched_switch, switch, .prev_tid = SPINNER,
	      .prev_state = CANOPY_TASK_SLEEPING, .prev_syscall = CALL_FUTEX);
	STAGE(s, ms + 0.5, API, sched_waking, waking, .tid = SPINNER, .prio = 120,
	      .waker_tid = API);
	STAGE(s, ms + 0.5, DB, sched_switch, switch, .next_tid = SPINNER);
}

START_TEST(an_interpreters_lock_is_known_however_quickly_it_is_handed_over)
{
	static const char held[] = "5 inferred: waiting for the interpreter's global lock, "
				   "held by spinner/9, which was running";
	struct scene *s = begin_with_spinner();

	/* The waiter sleeps again; only the holder sleeps; neither does. */
	scene_wait(s, API, 10, 15, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 15.01, 15.05, CALL_FUTEX, DB,
		   (struct canopy_waking){ .waker_tid = SPINNER });
	scene_wait(s, API, 20, 25, CALL_FUTEX, BY_TIMER);
	spinner_stops(s, 25.05);
	scene_wait(s, API, 30, 35, CALL_FUTEX, BY_TIMER);
	/* This one is the program's own sleep. */
	scene_wait(s, API, 50, 60, CALL_FUTEX, BY_TIMER);
	paths = scene_play(s, NULL);
	ck_assert_str_eq(verdict_of(API, 10, 15.05), held);
	ck_assert_str_eq(verdict_of(API, 20, 25), held);
	ck_assert_str_eq(verdict_of(API, 30, 35), held);
	ck_assert_str_eq(verdict_of(API, 50, 60), "10 inferred: asleep until a timer in futex");
}
END_TEST

START_TEST(a_ticker_beside_a_busy_thread_waits_for_no_lock)
{
	struct scene *s = begin_with_spinner();

	for (int ms = 10; ms < 50; ms += 10)
		scene_wait(s, API, ms, ms + 5, CALL_FUTEX, BY_TIMER);
	spinner_stops(s, 27);
	paths = scene_play(s, NULL);
	ck_assert_str_eq(verdict_of(API, 20, 25), "5 inferred: asleep until a timer in futex");
	ck_assert_str_eq(verdict_of(API, 40, 45), "5 inferred: asleep until a timer in futex");
}
END_TEST

START_TEST(the_table_tells_of_a_wait_from_before_the_history)
{
	struct scene *s = begin();

	builder_window(s->builder, 50000ULL * MS, (u64)SCENE_END * MS);
	PLANT_ENTRY(s->builder, 2000ULL * MS, 0, stall, .id = 1, .tid = 901, .pid = 901,
		    .comm = "gone", .start = 1000ULL * MS, .end = 50100ULL * MS,
		    .stalled_ns = 2100ULL * MS, .longest_ns = 9 * MS, .waits = 30,
		    .reason = CANOPY_WAIT_REFAULT, .cgroup = APP_CGROUP,
		    .holder = CANOPY_HOLDER_INFERRED, .holder_tid = 77, .holder_comm = "importer");
	/* A task that is busy with a healthy disk. */
	PLANT_ENTRY(s->builder, 2000ULL * MS, 0, stall, .id = 2, .tid = 902, .pid = 902,
		    .comm = "dd", .start = 1000ULL * MS, .end = 59000ULL * MS,
		    .stalled_ns = 7000ULL * MS, .slow_ns = 30 * MS, .longest_start = 3000ULL * MS,
		    .longest_ns = 30 * MS, .waits = 80, .state = CANOPY_TASK_BLOCKED, .iowait = 1,
		    .device = SDA);
	paths = scene_play(s, NULL);
	ck_assert_str_eq(
		stall_at(0),
		"2100 inferred: short of memory: refaults in /app, at its limit, which importer/77 fills");
	ck_assert_ptr_null(stall_at(1));
}
END_TEST

START_TEST(interrupts_keep_their_time_while_preemption_is_off)
{
	struct scene *s = begin();

	PLANT_ENTRY(s->builder, 1, 0, label, .key = (u64)CANOPY_IS_IRQ << 32 | 24, .text = "eth0");
	PLANT_ENTRY(s->builder, 200ULL * MS, 0, stall, .id = 1, .tid = API, .pid = API,
		    .comm = "api", .start = 100ULL * MS, .end = 200ULL * MS,
		    .stalled_ns = 100ULL * MS, .longest_start = 100ULL * MS,
		    .longest_ns = 100ULL * MS, .waits = 1, .reason = CANOPY_WAIT_PREEMPT_OFF);
	for (int ms = 110; ms < 170; ms += 30) {
		STAGE(s, ms, API, irq_handler_entry, irq, API, 24);
		STAGE(s, ms + 25, API, irq_handler_exit, irq, API, 24);
	}
	paths = scene_play(s, NULL);
	assert_path(API, 90, 210,
		    "10 running api/1, 10 irqs-off api/1, "
		    "25 interrupt api/1 behind irq:eth0/24, 5 irqs-off api/1, "
		    "25 interrupt api/1 behind irq:eth0/24, 35 irqs-off api/1, "
		    "10 running api/1");
}
END_TEST

START_TEST(a_shared_cause_says_the_culprits_part)
{
	static const char first[] = "a/1", second[] = "b/2";
	struct segments path = { 0 };
	struct verdict verdict;

	vec_push(&path, { 60 * MS, CAUSE_RUNNABLE, .where = "api/9", .culprit = first });
	vec_push(&path, { 90 * MS, CAUSE_RUNNING, .where = "api/9" });
	vec_push(&path, { 40 * MS, CAUSE_RUNNABLE, .where = "api/9", .culprit = second });
	verdict = verdict_of_path(&path);
	ck_assert_str_eq(say(&verdict),
			 "100 seen: waiting for a CPU, behind a/1 (for 60% of that time)");
	vec_free(&path);
}
END_TEST

UNIT_SUITE(verdict, many_short_pauses_outweigh_one_longer_sleep,
	   a_mark_is_only_for_the_wait_that_it_fits, whoever_continues_a_thread_did_not_stop_it,
	   a_lock_that_changes_hands_blames_each_holder,
	   a_late_mark_of_a_mutex_does_not_explain_a_sleep, a_spin_is_the_holders_time,
	   a_quota_that_a_fork_storm_used_is_blamed_on_no_bystander,
	   a_wait_that_has_not_ended_is_followed,
	   a_time_out_is_explained_by_the_peer_while_that_is_busy,
	   an_interpreters_lock_is_known_however_quickly_it_is_handed_over,
	   a_ticker_beside_a_busy_thread_waits_for_no_lock,
	   the_table_tells_of_a_wait_from_before_the_history,
	   interrupts_keep_their_time_while_preemption_is_off,
	   a_shared_cause_says_the_culprits_part);
