// SPDX-License-Identifier: GPL-2.0-only
/* The log group. */
#include <trace/events/printk.h>

#include "record.h"
#include "sources.h"

/* Any context, a panic included. */
static void on_message(void *unused, const char *text, size_t length)
{
	struct canopy_text message = { .tid = canopy_acting_tid() };

	if (length && text[length - 1] == '\n')
		length--;
	message.cut = length > CANOPY_TEXT_MAX;
	message.text_size = min_t(size_t, length, CANOPY_TEXT_MAX);
	if (length)
		canopy_record_tailed(CANOPY_RING_HISTORY, CANOPY_EVENT_log, &message,
				     sizeof(message), text, message.text_size);
}
NOKPROBE_SYMBOL(on_message);

static struct canopy_hook hooks[] = {
	TRACE_HOOK(console, on_message),
};

struct canopy_source canopy_log_source = { SOURCE(CANOPY_GROUP_LOG, hooks) };
