/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stages what threads do on a host, in any order, and tells a thread's path as
 * one line. Times are milliseconds, from 1 to SCENE_END. Each of the cast is
 * running at the outset, on the CPU that has its number.
 */
#ifndef UNIT_SCENE_H
#define UNIT_SCENE_H

#include "builder.h"
#include "model/path.h"

#define SCENE_END 100000
#define SCENE_CALLS 90000 /* the syscall group is on from here */
#define MS 1000000

enum cast {
	API = 1,
	DB,
	OTHER,
	KWORKER,
	KSOFTIRQD,
	CAST_END
};

/* x86-64's numbers. */
enum {
	CALL_READ = 0,
	CALL_WRITE = 1,
	CALL_NANOSLEEP = 35,
	CALL_WAIT4 = 61,
	CALL_FUTEX = 202,
	CALL_EPOLL_WAIT = 232
};

struct scene {
	struct builder *builder;
	s64 offset_ns; /* of its clock from the scene's times */
	double drift;
	VEC(struct staged) staged;
};

struct scene *scene_new(s64 offset_ns, double drift);
u64 scene_ns(const struct scene *scene, double ms);
void scene_event(struct scene *scene, double ms, u16 cpu, u8 id, const void *data, size_t size);
/* Events of that ring are lost between its last one until @ms and its next. */
void scene_lose(struct scene *scene, double ms, u16 cpu, enum canopy_ring_kind ring);

#define STAGE(scene, ms, cpu, event, layout, ...)         \
	scene_event(scene, ms, cpu, CANOPY_EVENT_##event, \
		    &(struct canopy_##layout){ __VA_ARGS__ }, sizeof(struct canopy_##layout))

#define CALL_IOWAIT (1 << 16)

/* @tid leaves its CPU, in @call, and gets it back the moment that it is woken from @cpu. */
void scene_wait(struct scene *scene, u32 tid, double from_ms, double to_ms, u32 call, u16 cpu,
		struct canopy_waking waking);

#define BY(waker) waker, ((struct canopy_waking){ .waker_tid = (waker) })
#define BY_INTERRUPT(cpu, kind, ...)                                     \
	cpu, ((struct canopy_waking){ .context = CANOPY_CONTEXT_SOFTIRQ, \
				      .cause = CANOPY_WAKE_##kind,       \
				      __VA_ARGS__ })
#define BY_TIMER BY_INTERRUPT(0, TIMER)

/* Uses up the scenes, which are hosts in that order. One play is kept at a time. */
struct paths *scene_play(struct scene *first, ...) __attribute__((sentinel));

/* "10 running api/1, 30 timer db/2 via futex, 5 runnable db/2 behind other/3 via futex" */
const char *scene_path(u32 host, u32 tid, double from_ms, double to_ms);

#define assert_path(tid, from_ms, to_ms, expected) \
	ck_assert_str_eq(scene_path(0, tid, from_ms, to_ms), expected)

#endif
