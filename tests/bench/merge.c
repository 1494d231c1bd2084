// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: merge CPUS EVENTS FILE
 *
 * Plants scheduler events on that many CPUs, records them, and prints what it
 * costs to read the file back in time order.
 */
#include <err.h>
#include <stdio.h>
#include <time.h>

#include "../unit/builder.h"
#include "source/source.h"

#define TASKS 500

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void plant(u32 cpus, u64 events, const char *path)
{
	autofree u32 *running = xcalloc(cpus, sizeof(*running));
	struct builder *builder = builder_new(cpus);
	u64 ts_ns = 1;

	for (u32 tid = 1; tid <= TASKS; tid++)
		builder_task(builder, tid, tid, "worker");
	for (u64 i = 0; i < events; i++) {
		u32 cpu = random() % cpus, tid = 1 + random() % TASKS;

		ts_ns += 1 + random() % (20000 / cpus);
		if (random() % 2) {
			PLANT(builder, ts_ns, cpu, sched_waking, waking, .tid = tid, .prio = 120,
			      .waker_tid = running[cpu]);
			continue;
		}
		PLANT(builder, ts_ns, cpu, sched_switch, switch, .prev_tid = running[cpu],
		      .prev_state = CANOPY_TASK_SLEEPING, .next_tid = tid);
		running[cpu] = tid;
	}
	builder_save(builder, path);
}

static double time_reading(const char *path, u64 events)
{
	scoped(trace_closep) struct trace *trace = NULL;
	double start = cpu_seconds();
	struct error *failure = source_open_trace(path, NULL, &trace);

	if (failure)
		errx(1, "%s", failure->message);
	while (trace_next(trace))
		events--;
	if (events)
		errx(1, "the events read are not those planted");
	return cpu_seconds() - start;
}

int main(int argc, char **argv)
{
	double best = 1e9;
	u64 events;

	if (argc != 4)
		errx(2, "usage: merge CPUS EVENTS FILE");
	events = strtoull(argv[2], NULL, 10);
	plant(strtoul(argv[1], NULL, 10), events, argv[3]);
	for (int i = 0; i < 5; i++) {
		double took = time_reading(argv[3], events);

		best = min_of(best, took);
	}
	printf("%4s CPUs, %9s events: %5.1f ns an event, %5.1f million a second\n", argv[1],
	       argv[2], best * 1e9 / (double)events, (double)events / best / 1e6);
	return 0;
}
