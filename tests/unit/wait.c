// SPDX-License-Identifier: GPL-2.0-or-later
/* What a sleeping thread's kernel stack says that it waits for. */
#include "model/wait.h"
#include "unit.h"

#define PHRASE(...) phrase_of((const char *const[]){ "schedule", __VA_ARGS__, NULL })

static const char *phrase_of(const char *const *frames)
{
	autofree struct segment_stack *stack = NULL;
	struct wait_site site;
	u32 depth = 0;

	while (frames[depth])
		depth++;
	stack = xmalloc(sizeof(*stack) + depth * sizeof(*frames));
	stack->depth = stack->kernel_depth = depth;
	memcpy(stack->frames, frames, depth * sizeof(*frames));
	site = wait_site_of(stack);
	return site.kind ? site.kind->phrase : "unknown";
}

START_TEST(a_9p_request_waits_for_its_server_with_or_without_a_copy)
{
	ck_assert_str_eq(PHRASE("p9_client_rpc", "p9_client_walk"), "a 9P server");
	ck_assert_str_eq(PHRASE("p9_virtio_zc_request", "p9_client_zc_rpc.constprop.0",
				"p9_client_read_once"),
			 "a 9P server");
}
END_TEST

START_TEST(a_fault_waits_only_for_the_server_of_its_own_page)
{
	ck_assert_str_eq(PHRASE("folio_wait_bit_common", "filemap_fault", "handle_mm_fault",
				"p9_virtio_zc_request", "p9_client_zc_rpc"),
			 "unknown");
	ck_assert_str_eq(PHRASE("p9_virtio_zc_request", "p9_client_zc_rpc", "filemap_fault",
				"handle_mm_fault"),
			 "a 9P server");
}
END_TEST

UNIT_SUITE(wait, a_9p_request_waits_for_its_server_with_or_without_a_copy,
	   a_fault_waits_only_for_the_server_of_its_own_page);
