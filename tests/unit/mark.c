// SPDX-License-Identifier: GPL-2.0-or-later
/* mark.h against a pipe in the device's place. The guest tests use the real one. */
#include <canopy/events.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char stand_in[64];
#define CANOPY_MARK_DEVICE stand_in
#include <canopy/mark.h>

#include "unit.h"

#define PARENT "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

struct written {
	struct canopy_span_write head;
	char text[2 * CANOPY_TEXT_MAX];
};

static int reading = -1;

/* The header opens the pipe by its name in /proc. */
static void use_pipe(void)
{
	int ends[2];

	ck_assert_int_eq(pipe2(ends, O_NONBLOCK), 0);
	reading = ends[0];
	snprintf(stand_in, sizeof(stand_in), "/proc/self/fd/%d", ends[1]);
}

static struct written take(int event)
{
	struct written got = { 0 };

	ck_assert_int_ge(read(reading, &got, sizeof(got) - 1), sizeof(got.head));
	ck_assert_mem_eq(got.head.magic, CANOPY_SPAN_MAGIC, 4);
	ck_assert_int_eq(got.head.version, CANOPY_SPAN_VERSION);
	ck_assert_int_eq(got.head.reserved, 0);
	ck_assert_int_eq(got.head.event, event);
	return got;
}

static size_t drain(void)
{
	char bytes[4096];
	size_t total = 0;

	for (ssize_t got; (got = read(reading, bytes, sizeof(bytes))) > 0;)
		total += got;
	return total;
}

START_TEST(writes_what_events_h_describes)
{
	struct canopy_scope request, step;
	struct written root, got;
	struct canopy_handoff handoff;
	char long_name[3000] = { 0 };

	use_pipe();
	canopy_begin(&request, "GET /");
	root = take(CANOPY_EVENT_span_begin);
	ck_assert_str_eq(root.text, "GET /");
	ck_assert_uint_eq(root.head.link, 0);
	ck_assert_uint_eq(root.head.span, request.id.span);
	ck_assert_mem_eq(root.head.trace, request.id.trace, 16);

	canopy_begin(&step, memset(long_name, 'x', sizeof(long_name) - 1));
	got = take(CANOPY_EVENT_span_begin);
	ck_assert_uint_eq(got.head.link, root.head.span);
	ck_assert_uint_eq(strlen(got.text), CANOPY_TEXT_MAX + 1);
	canopy_fail(&step);
	canopy_end(&step);
	ck_assert_int_eq(take(CANOPY_EVENT_span_end).head.flags, CANOPY_MARK_FAILED);

	canopy_label("user", "a=b");
	got = take(CANOPY_EVENT_span_label);
	ck_assert_str_eq(got.text, "user=a=b");
	ck_assert_uint_eq(got.head.span, root.head.span);
	canopy_thread_label("pool", NULL);
	ck_assert_uint_eq(take(CANOPY_EVENT_span_label).head.span, 0);
	canopy_point(NULL);
	take(CANOPY_EVENT_span_point);
	handoff = canopy_send();
	ck_assert_uint_eq(take(CANOPY_EVENT_span_send).head.link, handoff.token);
	canopy_leave(&request);
	take(CANOPY_EVENT_span_leave);
	ck_assert_uint_eq(canopy_current().span, 0);
	canopy_enter(&request);
	take(CANOPY_EVENT_span_enter);
	canopy_resume(&request, &handoff);
	ck_assert_int_eq(read(reading, &got, sizeof(got.head)), sizeof(got.head));
	ck_assert_uint_eq(take(CANOPY_EVENT_span_receive).head.link, handoff.token);
	canopy_end(&request);
	ck_assert_uint_eq(canopy_current().span, 0);
}

START_TEST(ends_out_of_order_leave_no_span_behind)
{
	struct canopy_scope first, second, third;

	use_pipe();
	canopy_begin(&first, "a");
	canopy_begin(&second, "b");
	canopy_end(&first);
	canopy_begin(&third, "c");
	canopy_end(&second);
	ck_assert_uint_eq(canopy_current().span, third.id.span);
	ck_assert_mem_ne(third.id.trace, first.id.trace, 16);
	canopy_end(&third);
	ck_assert_uint_eq(canopy_current().span, 0);
}

START_TEST(traceparent_is_strict)
{
	static const char *const bad[] = {
		NULL,
		"",
		"00",
		"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-0",
		"00-0AF7651916CD43DD8448EB211C80319C-b7ad6b7169203331-01",
		"00-00000000000000000000000000000000-b7ad6b7169203331-01",
		"00-0af7651916cd43dd8448eb211c80319c-0000000000000000-01",
		"ff-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
		"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01-more",
	};
	struct canopy_id id;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!canopy_parse_traceparent(bad[i]).span, "took '%s'", bad[i]);
	id = canopy_parse_traceparent(" " PARENT "\r\nHost: x");
	ck_assert_uint_eq(id.span, 0xb7ad6b7169203331);
	ck_assert(id.sampled && id.trace[0] == 0x0a && id.trace[15] == 0x9c);
	id = canopy_parse_traceparent(
		"01-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-02-more");
	ck_assert(id.span && !id.sampled);
}

START_TEST(traceparent_goes_on_under_our_span)
{
	struct canopy_id parent = canopy_parse_traceparent(PARENT);
	char header[CANOPY_TRACEPARENT_SIZE], expected[CANOPY_TRACEPARENT_SIZE];
	struct canopy_scope request;
	struct written got;

	use_pipe();
	canopy_sample_probability(0);
	canopy_begin_under(&request, &parent, "GET /");
	got = take(CANOPY_EVENT_span_begin);
	ck_assert_uint_eq(got.head.link, 0xb7ad6b7169203331);
	ck_assert_int_eq(got.head.flags, CANOPY_MARK_REMOTE);
	ck_assert(canopy_traceparent(header));
	snprintf(expected, sizeof(expected), "%.36s%016llx-01", PARENT, got.head.span);
	ck_assert_str_eq(header, expected);
}

START_TEST(off_it_passes_a_traceparent_through_and_keeps_errno)
{
	struct canopy_id parent = canopy_parse_traceparent(PARENT);
	char header[CANOPY_TRACEPARENT_SIZE];
	struct canopy_scope request, step;

	strcpy(stand_in, "/dev/null/none");
	errno = EDOM;
	canopy_begin_under(&request, &parent, "GET /");
	canopy_begin(&step, "step");
	canopy_label("a", "b");
	canopy_traceparent(header);
	canopy_end(&step);
	canopy_end(&request);
	ck_assert(errno == EDOM);
	ck_assert_str_eq(header, PARENT);
	canopy_begin(&request, "GET /");
	ck_assert(!canopy_recording() && !canopy_traceparent(header) && !*header);
}

static int count_sampled(int requests)
{
	int sampled = 0;

	for (int i = 0; i < requests; i++) {
		char header[CANOPY_TRACEPARENT_SIZE];
		struct canopy_scope request, step;
		bool recording;

		canopy_begin(&request, NULL);
		canopy_begin(&step, NULL);
		recording = canopy_recording();
		canopy_traceparent(header);
		canopy_end(&step);
		canopy_end(&request);
		if (drain() != (recording ? 4 * sizeof(struct canopy_span_write) : 0) ||
		    header[54] != (recording ? '1' : '0'))
			ck_abort_msg("request %d was sampled in part", i);
		sampled += recording;
	}
	return sampled;
}

START_TEST(sampling_is_decided_at_the_root)
{
	u64 start;
	int sampled;

	use_pipe();
	canopy_sample_probability(0.25);
	ck_assert_int_lt(abs(count_sampled(8000) - 2000), 250);
	canopy_sample_probability(1);
	canopy_sample_rate(0.001, 7);
	ck_assert_int_eq(count_sampled(100), 7);

	canopy_sample_rate(100, 1);
	start = canopy_impl_now_ns();
	for (sampled = 0; sampled < 6;)
		sampled += count_sampled(1);
	ck_assert_uint_ge(canopy_impl_now_ns() - start, 50000000);
}

START_TEST(a_forked_child_has_its_own_ids)
{
	struct canopy_scope request;
	struct written child;
	int status;

	use_pipe();
	canopy_begin(&request, NULL);
	canopy_end(&request);
	drain();
	if (!fork()) {
		canopy_begin(&request, NULL);
		_exit(0);
	}
	ck_assert(wait(&status) > 0 && !status);
	child = take(CANOPY_EVENT_span_begin);
	canopy_begin(&request, NULL);
	ck_assert_mem_ne(child.head.trace, request.id.trace, 16);
}

static bool stop;

static void *write_and_reopen(void *unused)
{
	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
		CANOPY_IMPL_SET(tried_at, 0);
		canopy_mark("stray");
	}
	return NULL;
}

/* Every write fails and so closes the device, while files keep taking its number. */
START_TEST(closing_never_lets_a_write_reach_another_file)
{
	pthread_t writers[4];
	int lowest = dup(0), strays = 0;

	close(lowest);
	strcpy(stand_in, "/dev/full");
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		ck_assert_int_eq(pthread_create(&writers[i], NULL, write_and_reopen, NULL), 0);
	for (int i = 0; i < 20000; i++) {
		int ends[2];
		char byte;

		if (pipe2(ends, O_NONBLOCK))
			ck_abort_msg("no pipe");
		dup2(ends[0], 100);
		dup2(ends[1], ends[0]);
		strays += read(100, &byte, 1) > 0;
		strays += close(ends[0]) || close(ends[1]);
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		pthread_join(writers[i], NULL);
	ck_assert_int_eq(strays, 0);
	ck_assert_int_eq(dup(0), lowest);
}

UNIT_SUITE(mark, writes_what_events_h_describes, ends_out_of_order_leave_no_span_behind,
	   traceparent_is_strict, traceparent_goes_on_under_our_span,
	   off_it_passes_a_traceparent_through_and_keeps_errno, sampling_is_decided_at_the_root,
	   a_forked_child_has_its_own_ids, closing_never_lets_a_write_reach_another_file);
