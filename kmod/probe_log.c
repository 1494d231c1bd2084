// SPDX-License-Identifier: GPL-2.0-only
/* The log group. */
#include <linux/ctype.h>
#include <trace/events/printk.h>

#include "record.h"
#include "sources.h"

/* Older kernels pass the line as the console shows it, after "[   12.345678] ". */
static size_t stamp_length(const char *text, size_t length)
{
	size_t at = 1;

	if (!length || text[0] != '[')
		return 0;
	while (at < length && (isdigit(text[at]) || text[at] == ' ' || text[at] == '.'))
		at++;
	if (at < sizeof("[    0.000000") - 1 || at + 2 > length)
		return 0;
	return text[at] == ']' && text[at + 1] == ' ' ? at + 2 : 0;
}
NOKPROBE_SYMBOL(stamp_length);

/* Any context, a panic included. */
static void on_message(void *unused, const char *text, size_t length)
{
	struct canopy_text message = { .tid = canopy_acting_tid() };
	size_t stamp = stamp_length(text, length);

	text += stamp;
	length -= stamp;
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
