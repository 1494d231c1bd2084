// SPDX-License-Identifier: GPL-2.0-or-later
/* Paths through threads, CPUs and disks. */
#include <signal.h>

#include "scene.h"
#include "unit.h"

enum {
	SDA = 8 << 20,
	DM = 253 << 20
};

#define IO(dev, ms, cpu, event, number, who)                                                    \
	STAGE(s, ms, cpu, block_##event, block, .id = (number), .sector = 8 * ((number) % 100), \
	      .device = (dev), .bytes = 4096, .tid = (who), .op = CANOPY_OP_READ,               \
	      .stacked = (dev) == DM)
#define BY_DISK(dev) BY_INTERRUPT(0, DISK, .device = (dev))

static struct scene *begin(void)
{
	struct scene *s = scene_new(0, 0);

	PLANT_ENTRY(s->builder, 1, 0, device, .dev = SDA, .name = "sda");
	PLANT_ENTRY(s->builder, 1, 0, device, .dev = DM, .stacked = 1, .name = "dm-0");
	return s;
}

static void read_sda(struct scene *s, u32 tid, u64 id, double queued, double issued, double done)
{
	IO(SDA, queued, tid, bio_queue, id, tid);
	IO(SDA, issued, 0, rq_issue, id + 100, tid);
	IO(SDA, done, 0, rq_complete, id + 100, tid);
}

START_TEST(a_wait_is_replaced_by_what_the_waker_did)
{
	struct scene *s = begin();

	scene_wait(s, OTHER, 5, 40, CALL_NANOSLEEP, BY_TIMER);
	scene_wait(s, DB, 30, 50, CALL_READ, BY(OTHER));
	scene_wait(s, API, 20, 70, CALL_FUTEX, BY(DB));
	scene_play(s, NULL);
	assert_path(API, 10, 75,
		    "10 running api/1, 10 running db/2 via futex, 10 timer other/3 via pipe, "
		    "10 running other/3 via pipe, 20 running db/2 via futex, 5 running api/1");
	assert_path(API, 32, 37, "5 timer other/3 via pipe");
}
END_TEST

START_TEST(an_idle_waker_is_not_blamed_for_its_past)
{
	struct scene *s = begin();

	scene_wait(s, DB, 2, 500, CALL_FUTEX, BY(API));
	scene_wait(s, API, 501, 520, CALL_FUTEX, BY(DB));
	scene_play(s, NULL);
	assert_path(API, 400, 520, "101 running api/1, 19 running db/2 via futex");
}
END_TEST

START_TEST(time_outs_that_are_retried_are_one_wait)
{
	struct scene *s = begin();

	scene_wait(s, API, 10, 60, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 61, 110, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 111, 211, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 212, 250, CALL_FUTEX, BY(DB));
	/* Only one, which may well be a sleep. */
	scene_wait(s, API, 300, 400, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 401, 410, CALL_FUTEX, BY(DB));
	/* An event loop's timer, after which it hands out work. */
	scene_wait(s, API, 500, 600, CALL_EPOLL_WAIT, BY_TIMER);
	scene_wait(s, OTHER, 2, 601, CALL_FUTEX, BY(API));
	scene_wait(s, API, 602, 620, CALL_EPOLL_WAIT, BY(OTHER));
	scene_play(s, NULL);
	assert_path(API, 10, 250, "240 running db/2 via futex");
	assert_path(API, 300, 410, "100 timer api/1, 1 running api/1, 9 running db/2 via futex");
	assert_path(API, 500, 620, "100 timer api/1, 1 running api/1, 19 running other/3 via poll");
}
END_TEST

START_TEST(one_slow_return_does_not_end_a_series_of_tries)
{
	struct scene *s = begin();

	for (int ms = 10; ms < 260; ms += 50)
		scene_wait(s, API, ms, ms + 49, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 290, 339, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 340, 350, CALL_FUTEX, BY(DB));
	/* Work after every sleep is a loop that paces itself. */
	scene_wait(s, API, 400, 450, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 480, 530, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 560, 610, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 611, 660, CALL_FUTEX, BY_TIMER);
	scene_wait(s, API, 661, 670, CALL_FUTEX, BY(DB));
	scene_play(s, NULL);
	assert_path(API, 10, 350, "340 running db/2 via futex");
	assert_path(API, 400, 670,
		    "50 timer api/1, 30 running api/1, 50 timer api/1, 30 running api/1, "
		    "110 running db/2 via futex");
}
END_TEST

START_TEST(a_runnable_thread_is_behind_whoever_has_its_cpu)
{
	struct scene *s = begin();

	builder_task(s->builder, 9, 9, "cc1");
	PLANT_ENTRY(s->builder, 1, 0, label, .key = (u64)CANOPY_IS_IRQ << 32 | 24, .text = "eth0");
	STAGE(s, 10, API, sched_switch, switch, .prev_tid = API, .next_tid = 9);
	STAGE(s, 20, API, irq_handler_entry, irq, 9, 24);
	STAGE(s, 25, API, irq_handler_exit, irq, 9, 24);
	STAGE(s, 30, 0, sched_migrate_task, migrate, API, API, DB);
	STAGE(s, 50, DB, sched_switch, switch, .prev_tid = DB, .next_tid = API);
	scene_play(s, NULL);
	assert_path(
		API, 10, 51,
		"10 runnable api/1 behind cc1/9, 5 interrupt api/1 behind irq:eth0/24, "
		"5 runnable api/1 behind cc1/9, 20 runnable api/1 behind db/2, 1 running api/1");
}
END_TEST

START_TEST(ksoftirqds_waker_is_a_bystander)
{
	struct scene *s = begin();

	scene_wait(s, KSOFTIRQD, 10, 50, CANOPY_NO_SYSCALL, BY(OTHER));
	scene_play(s, NULL);
	assert_path(KSOFTIRQD, 10, 50, "40 unknown ksoftirqd/0/5");
}
END_TEST

START_TEST(a_gap_is_unknown)
{
	struct scene *s = begin();

	STAGE(s, 30, 0, sched_migrate_task, migrate, OTHER, OTHER, OTHER);
	scene_lose(s, 31, 0, CANOPY_RING_HISTORY);
	STAGE(s, 60, 0, sched_migrate_task, migrate, OTHER, OTHER, OTHER);
	scene_wait(s, API, 20, 70, CALL_FUTEX, BY(DB));
	scene_play(s, NULL);
	assert_path(
		API, 10, 75,
		"10 running api/1, 10 unknown api/1, 30 unknown api/1, 10 running db/2 via wake-up, "
		"5 running api/1");
	assert_path(77, 10, 20, "10 unknown ?/77");
}
END_TEST

START_TEST(a_child_goes_back_to_its_parent)
{
	struct scene *s = begin();

	PLANT_ENTRY(s->builder, 20 * MS, 0, task, 9, 9, 20 * MS, .comm = "sh");
	STAGE(s, 20, API, sched_process_fork, fork, API, 9);
	STAGE(s, 20, 0, sched_switch, switch, .next_tid = 9);
	scene_wait(s, API, 25, 60, CALL_WAIT4, 0, (struct canopy_waking){ .waker_tid = 9 });
	scene_play(s, NULL);
	assert_path(API, 10, 60, "15 running api/1, 35 running sh/9 via child");
	assert_path(9, 10, 30, "10 running api/1 via fork, 10 running sh/9");
}
END_TEST

/* The parent's first wait ends with another job. The second time, the child is killed. */
START_TEST(a_child_that_finishes_last_was_awaited_since_its_fork)
{
	for (int status = 0; status <= SIGKILL; status += SIGKILL) {
		struct scene *s = begin();

		PLANT_ENTRY(s->builder, 20 * MS, 0, task, 9, 9, 20 * MS, .comm = "ld");
		STAGE(s, 20, API, sched_process_fork, fork, API, 9);
		STAGE(s, 20, 0, sched_switch, switch, .next_tid = 9);
		scene_wait(s, API, 25, 50, CALL_WAIT4, BY(OTHER));
		STAGE(s, 59, 0, sched_process_exit, exit, 9, status);
		scene_wait(s, API, 51, 60, CALL_WAIT4, 0, (struct canopy_waking){ .waker_tid = 9 });
		scene_play(s, NULL);
		assert_path(
			API, 10, 60,
			status ?
				"15 running api/1, 25 running other/3 via child, 1 running api/1, 9 running ld/9 via child" :
				"10 running api/1, 40 running ld/9 via child");
	}
}
END_TEST

/* Each of them is woken by the next. */
START_TEST(a_chain_of_wakers_has_no_limit)
{
	enum {
		FIRST = 100,
		COUNT = 30000
	};
	struct builder *b = builder_new(1);
	struct thread_range range = { 0, FIRST, 10 + COUNT, 10 + COUNT };
	struct segments path = { 0 };
	struct paths *paths = paths_new();
	struct trace *trace;
	struct pass *pass;

	for (u32 tid = FIRST; tid < FIRST + COUNT; tid++)
		PLANT(b, 10 + tid - FIRST, 0, sched_switch, switch, .prev_tid = tid,
		      .prev_state = CANOPY_TASK_SLEEPING, .next_tid = tid + 1);
	for (u32 tid = FIRST + COUNT; tid > FIRST; tid--) {
		range.end_ns += 10;
		PLANT(b, range.end_ns, 0, sched_waking, waking, .tid = tid - 1, .waker_tid = tid);
		PLANT(b, range.end_ns, 0, sched_switch, switch, .prev_tid = tid,
		      .prev_state = CANOPY_TASK_SLEEPING, .next_tid = tid - 1);
	}
	trace = builder_trace(b);
	pass = pass_new(trace, NULL);
	paths_add_host(paths, pass, false);
	assert_ok(pass_run(pass));
	pass_finish(pass);
	paths_finish(paths);
	paths_view(paths)->explain(paths_view(paths), &range, false, &path);
	ck_assert_uint_eq(path.count, COUNT);
	vec_for_each(segment, &path) {
		if (segment->cause != CAUSE_RUNNING || segment->duration_ns != 10 ||
		    segment->tid != FIRST + COUNT - (segment - path.items))
			ck_abort_msg("segment %td is wrong", segment - path.items);
	}
	vec_free(&path);
	paths_free(paths);
	trace_close(trace);
}
END_TEST

START_TEST(a_queue_is_blamed_on_who_filled_it)
{
	struct scene *s = begin();

	read_sda(s, OTHER, 1, 5, 5, 100);
	IO(SDA, 10, API, bio_queue, 2, API);
	IO(SDA, 10, API, rq_insert, 102, API);
	IO(SDA, 100, 0, rq_issue, 102, API);
	IO(SDA, 110, 0, rq_complete, 102, API);
	scene_wait(s, API, 10, 110, CALL_READ | CALL_IOWAIT, BY_DISK(SDA));
	scene_play(s, NULL);
	assert_path(API, 10, 110, "90 disk-queue sda behind other/3, 10 disk-device sda");
}
END_TEST

START_TEST(a_wait_for_a_tag_is_not_the_wakers_io)
{
	struct scene *s = begin();

	read_sda(s, OTHER, 1, 5, 5, 100);
	read_sda(s, API, 2, 10, 101, 110);
	scene_wait(s, API, 10, 100, CALL_READ | CALL_IOWAIT, BY_DISK(SDA));
	scene_wait(s, API, 101, 110, CALL_READ | CALL_IOWAIT, BY_DISK(SDA));
	scene_play(s, NULL);
	assert_path(API, 10, 110,
		    "90 disk-queue sda behind other/3, 1 running api/1, 9 disk-device sda");
}
END_TEST

START_TEST(company_in_a_device_is_blamed_only_if_it_slows)
{
	struct scene *s = begin();

	read_sda(s, OTHER, 1, 5, 5, 15);
	read_sda(s, API, 2, 10, 10, 20);
	scene_wait(s, API, 10, 20, CALL_READ | CALL_IOWAIT, BY_DISK(SDA));
	read_sda(s, OTHER, 3, 30, 30, 40);
	read_sda(s, OTHER, 4, 31, 31, 80);
	read_sda(s, API, 5, 32, 32, 90);
	scene_wait(s, API, 32, 90, CANOPY_NO_SYSCALL | CALL_IOWAIT, BY_DISK(SDA));
	scene_play(s, NULL);
	assert_path(API, 10, 20, "10 disk-device sda");
	assert_path(API, 32, 90, "58 disk-device sda behind other/3 via page-fault");
}
END_TEST

START_TEST(a_stacked_device_that_completes_in_a_worker_is_no_timer)
{
	struct scene *s = begin();

	IO(DM, 10, API, bio_queue, 1, API);
	STAGE(s, 10, API, block_bio_remap, remap, 201, 8, 8, SDA, DM, 4096);
	IO(SDA, 10, API, bio_queue, 201, API);
	IO(SDA, 15, 0, rq_issue, 101, API);
	IO(SDA, 35, 0, rq_complete, 101, API);
	scene_wait(s, KWORKER, 2, 100, CANOPY_NO_SYSCALL, BY_TIMER);
	IO(DM, 101, KWORKER, bio_complete, 1, API);
	scene_wait(s, API, 10, 101, CALL_READ | CALL_IOWAIT, BY(KWORKER));
	scene_play(s, NULL);
	assert_path(API, 10, 101, "5 disk-queue sda, 20 disk-device sda, 66 disk-device dm-0");
}
END_TEST

/* It was busy with something else when the I/O ended, so no wake-up ties it to the disk. */
START_TEST(a_worker_answers_only_for_the_time_after_the_io)
{
	struct scene *s = begin();

	read_sda(s, API, 1, 10, 10, 100);
	scene_wait(s, KWORKER, 2, 95, CANOPY_NO_SYSCALL, BY_TIMER);
	scene_wait(s, API, 10, 110, CALL_WRITE | CALL_IOWAIT, BY(KWORKER));
	scene_play(s, NULL);
	assert_path(API, 10, 110, "90 disk-device sda, 10 running kworker/0:1/4 via kworker");
}
END_TEST

START_TEST(a_workers_earlier_work_is_not_on_the_path)
{
	struct scene *s = begin();

	/* The worker is already awake, for another thread, when the I/O ends. */
	scene_wait(s, OTHER, 2, 40, CALL_NANOSLEEP, BY_TIMER);
	scene_wait(s, KWORKER, 3, 20, CANOPY_NO_SYSCALL, BY_TIMER);
	scene_wait(s, KWORKER, 21, 58, CANOPY_NO_SYSCALL, BY(OTHER));
	read_sda(s, DB, 1, 5, 5, 59);
	STAGE(s, 59.5, 0, sched_switch, switch, .next_tid = 0);
	scene_wait(s, API, 10, 60, CALL_READ | CALL_IOWAIT, BY(KWORKER));
	scene_play(s, NULL);
	assert_path(API, 10, 60,
		    "48 disk-device sda via kworker, 2 running kworker/0:1/4 via kworker");
}
END_TEST

START_TEST(io_that_never_ends_is_still_named)
{
	struct scene *s = begin();

	IO(SDA, 10, API, bio_queue, 1, API);
	IO(SDA, 10, API, rq_issue, 101, API);
	STAGE(s, 10, API, sched_switch, switch, .prev_tid = API, .prev_state = CANOPY_TASK_BLOCKED,
	      .prev_iowait = 1);
	scene_play(s, NULL);
	assert_path(API, 10, 510, "500 disk-device sda");
}
END_TEST

START_TEST(times_are_by_state_and_call)
{
	const u64 t = SCENE_CALLS;
	struct thread_range range = { 0, API, (t + 10) * MS, (t + 100) * MS };
	struct thread_times sum = { 0 };
	const struct kernel_view *view;
	struct scene *s = begin();

	STAGE(s, t + 15, API, sys_enter, sys_enter, API, CALL_READ);
	scene_wait(s, API, t + 20, t + 30, CALL_READ | CALL_IOWAIT, BY_TIMER);
	scene_wait(s, API, t + 35, t + 55, CALL_READ, BY(DB));
	STAGE(s, t + 60, API, sys_exit, sys_exit, API, CALL_READ);
	STAGE(s, t + 70, API, sys_enter, sys_enter, API, CALL_READ);
	STAGE(s, t + 75, API, sys_exit, sys_exit, API, CALL_READ);
	STAGE(s, t + 93, API, sched_switch, switch, .prev_tid = API);
	view = paths_view(scene_play(s, NULL));
	view->times(view, &range, &sum);
	ck_assert_uint_eq((sum.running_ns + MS / 2) / MS, 53);
	ck_assert_uint_eq((sum.runnable_ns + MS / 2) / MS, 7);
	ck_assert_uint_eq(sum.sleeping_ns, 20 * MS);
	ck_assert_uint_eq(sum.blocked_ns, 10 * MS);
	ck_assert_uint_eq(sum.running_ns + sum.runnable_ns + sum.unknown_ns, 60 * MS);
	ck_assert_uint_eq(sum.syscalls.count, 1);
	ck_assert_str_eq(sum.syscalls.items->name, "read");
	ck_assert_uint_eq(sum.syscalls.items->count, 2);
	ck_assert_uint_eq(sum.syscalls.items->ns, 50 * MS);
	vec_free(&sum.syscalls);
}
END_TEST

UNIT_SUITE(path, a_wait_is_replaced_by_what_the_waker_did, an_idle_waker_is_not_blamed_for_its_past,
	   time_outs_that_are_retried_are_one_wait, one_slow_return_does_not_end_a_series_of_tries,
	   a_runnable_thread_is_behind_whoever_has_its_cpu, ksoftirqds_waker_is_a_bystander,
	   a_gap_is_unknown, a_child_goes_back_to_its_parent,
	   a_child_that_finishes_last_was_awaited_since_its_fork, a_chain_of_wakers_has_no_limit,
	   a_queue_is_blamed_on_who_filled_it, a_wait_for_a_tag_is_not_the_wakers_io,
	   company_in_a_device_is_blamed_only_if_it_slows,
	   a_stacked_device_that_completes_in_a_worker_is_no_timer,
	   a_workers_earlier_work_is_not_on_the_path,
	   a_worker_answers_only_for_the_time_after_the_io, io_that_never_ends_is_still_named,
	   times_are_by_state_and_call);
