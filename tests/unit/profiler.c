// SPDX-License-Identifier: GPL-2.0-or-later
/* Profiles of one planted history, whose times are known to the nanosecond. */
#include "analysis/profile/profiler.h"
#include "builder.h"
#include "output/folded.h"
#include "report/profile_filter.h"
#include "symbol/kallsyms.h"
#include "trace/feed.h"
#include "unit.h"

#define KERNEL UINT64_C(0xffffffff81000000)
#define APP 10
#define PEER 11

enum function {
	ENTRY = 1,
	WORK,
	PIPE_READ,
	NANOSLEEP,
	SCHEDULE,
	INNER_SCHEDULE,
	END
};

static const char *const function_names[] = { "_stext",	      "entry",	  "work",	"pipe_read",
					      "do_nanosleep", "schedule", "__schedule", "_etext" };

static void plant_stack(struct builder *builder, u64 ns, struct canopy_sample sample,
			enum function function)
{
	u64 frames[] = { INNER_SCHEDULE, SCHEDULE, function, ENTRY };
	size_t skipped = sample.counter ? 2 : 0;

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		frames[i] = KERNEL + frames[i] * 256 + 8;
	builder_event(builder, ns, 0, sample.counter ? CANOPY_EVENT_sample : CANOPY_EVENT_offcpu,
		      &sample,
		      (struct tail[4]){ { frames + skipped, sizeof(frames) - 8 * skipped } });
}

static void block(struct builder *builder, u64 ns, enum function function)
{
	PLANT(builder, ns, 0, sched_switch, switch, .prev_tid = APP,
	      .prev_state = CANOPY_TASK_SLEEPING, .next_tid = PEER);
	if (function)
		plant_stack(builder, ns + 1, (struct canopy_sample){ .tid = APP }, function);
}

static void wake(struct builder *builder, u64 ns, u64 runs_ns)
{
	PLANT(builder, ns, 0, sched_waking, waking, .tid = APP, .waker_tid = PEER);
	PLANT(builder, runs_ns, 0, sched_switch, switch, .prev_tid = PEER, .next_tid = APP);
}

static void free_table(struct kallsyms *table)
{
	kallsyms_free(table);
}

static struct trace *history(void)
{
	struct canopy_sample tick = { .tid = APP,
				      .counter = CANOPY_COUNTER_CPU_CLOCK,
				      .period = 100 };
	struct builder *builder = builder_new(1);
	struct kallsyms *table = kallsyms_new();
	struct trace *trace;

	builder_task(builder, APP, APP, "app");
	builder_task(builder, PEER, PEER, "peer");
	builder_window(builder, 1000, 11000);
	PLANT(builder, 1000, 0, sched_switch, switch, .prev_tid = PEER, .next_tid = APP);
	plant_stack(builder, 1200, tick, WORK);
	PLANT_TEXT(builder, 1300, 0, span_begin, span, "GET /a", .tid = APP, .span = 1,
		   .trace = { [15] = 1 });
	plant_stack(builder, 1400, tick, WORK);
	plant_stack(builder, 1500,
		    (struct canopy_sample){ APP, CANOPY_COUNTER_PAGE_FAULTS, .period = 7 }, WORK);
	block(builder, 2000, PIPE_READ);
	wake(builder, 5000, 5500);
	PLANT_TEXT(builder, 5600, 0, span_end, span, "", .tid = APP, .span = 1,
		   .trace = { [15] = 1 });
	tick.kernel_cut = true;
	plant_stack(builder, 5700, tick, WORK);
	block(builder, 6000, 0);
	wake(builder, 6700, 6700);
	block(builder, 7000, NANOSLEEP);
	trace = builder_trace(builder);
	for (u64 i = 0; i <= END; i++)
		kallsyms_add(table, KERNEL + i * 256, 'T', function_names[i], NULL);
	feed_kallsyms(trace, table, free_table);
	return trace;
}

static void assert_profile(struct profiler_options options, u64 from_ns, u64 to_ns,
			   const char *endpoint, const char *expected)
{
	scoped(trace_closep) struct trace *trace = history();
	scoped(profile_selection_free) struct profile_selection selection = { 0 };
	scoped(filter_free) struct filter filter = { from_ns, to_ns };
	scoped(profile_free) struct profile profile = { 0 };
	struct stacks *stacks = stacks_new(trace, NULL);
	struct sink out = { .fd = -1 };
	struct pass *pass = pass_new(trace, stacks);
	struct profiler *profiler;

	vec_push(&filter.tids, APP);
	options.choice =
		(struct task_choice){ &filter, .keys = (const char *[]){ "endpoint", NULL } };
	profiler = profiler_new(pass, &options, &profile);
	assert_ok(pass_run(pass));
	pass_finish(pass);
	assert_ok(profiler_finish(profiler, from_ns, to_ns));
	if (endpoint)
		profile_selection_add(&selection, "endpoint", endpoint, false);
	assert_ok(profile_select(&selection, &profile));
	folded_write(&out, &profile, (struct folded_style){ 0 });
	ck_assert_str_eq(buffer_string(&out.buffer), expected);
	buffer_free(&out.buffer);
	stacks_free(stacks);
}

START_TEST(samples_weigh_their_periods_and_cut_stacks_are_marked)
{
	assert_profile((struct profiler_options){ 0 }, 1000, 11000, NULL,
		       "app;[truncated];entry;work 100\napp;entry;work 200\n");
	assert_profile((struct profiler_options){ .event = "page-faults" }, 1000, 11000, NULL,
		       "app;entry;work 7\n");
}

/* The wait that has no stack must not borrow the one before, nor the last one vanish. */
START_TEST(waits_weigh_their_lengths)
{
	assert_profile((struct profiler_options){ PROFILER_OFF_CPU, .wakers = true }, 1000, 11000,
		       NULL,
		       "app;[blocked in read, no stack];[woken by peer] 700\n"
		       "app;entry;do_nanosleep;[not woken] 4000\n"
		       "app;entry;pipe_read;[runnable] 500\n"
		       "app;entry;pipe_read;[woken by peer] 3000\n");
}

START_TEST(a_range_clips_waits_and_keeps_their_stacks)
{
	assert_profile((struct profiler_options){ PROFILER_OFF_CPU }, 3000, 5200, NULL,
		       "app;entry;pipe_read 2000\napp;entry;pipe_read;[runnable] 200\n");
}

START_TEST(wall_time_sums_to_the_window)
{
	assert_profile((struct profiler_options){ PROFILER_WALL }, 1000, 11000, NULL,
		       "app;[blocked in read, no stack] 700\n"
		       "app;[truncated];entry;work 600\n"
		       "app;entry;do_nanosleep 4000\n"
		       "app;entry;pipe_read 3000\n"
		       "app;entry;pipe_read;[runnable] 500\n"
		       "app;entry;work 1200\n");
	/* Three samples share 1,700 ns. */
	assert_profile((struct profiler_options){ PROFILER_WALL }, 1100, 11000, NULL,
		       "app;[blocked in read, no stack] 700\n"
		       "app;[truncated];entry;work 567\n"
		       "app;entry;do_nanosleep 4000\n"
		       "app;entry;pipe_read 3000\n"
		       "app;entry;pipe_read;[runnable] 500\n"
		       "app;entry;work 1133\n");
}

START_TEST(an_endpoint_gets_only_its_own_time)
{
	assert_profile(
		(struct profiler_options){ PROFILER_WALL }, 1000, 11000, "GET /*",
		"app;entry;pipe_read 3000\napp;entry;pipe_read;[runnable] 500\napp;entry;work 600\n");
}

UNIT_SUITE(profiler, samples_weigh_their_periods_and_cut_stacks_are_marked,
	   waits_weigh_their_lengths, a_range_clips_waits_and_keeps_their_stacks,
	   wall_time_sums_to_the_window, an_endpoint_gets_only_its_own_time);
