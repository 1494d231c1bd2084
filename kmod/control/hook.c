// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kernel.h>
#include <linux/kmemleak.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "control/breakpoint.h"
#include "control/hook.h"
#include "control/unprobe.h"
#include "ring/record.h"

/* Most tracepoints are not exported. */
static void match_tracepoint(struct tracepoint *tracepoint, void *context)
{
	struct canopy_hook *hook = context;

	if (!strcmp(tracepoint->name, hook->name))
		hook->tracepoint = tracepoint;
}

static int attach_tracepoint(struct canopy_hook *hook)
{
	if (!hook->tracepoint)
		for_each_kernel_tracepoint(match_tracepoint, hook);
	if (!hook->tracepoint || !hook->probe)
		return -ENOENT;
	return tracepoint_probe_register(hook->tracepoint, hook->probe, (void *)hook->data);
}

struct hooked_kprobe {
	struct kprobe probe;
	kprobe_pre_handler_t handler;
};

static int call_handler(struct kprobe *probe, struct pt_regs *regs)
{
	bool trapped = canopy_kprobe_enter(probe, regs);
	int result = container_of(probe, struct hooked_kprobe, probe)->handler(probe, regs);

	canopy_kprobe_leave(trapped);
	return result;
}
NOKPROBE_SYMBOL(call_handler);

static int attach_kprobe(struct canopy_hook *hook)
{
	struct hooked_kprobe *hooked = kzalloc(sizeof(*hooked), GFP_KERNEL);
	int err;

	if (!hooked)
		return -ENOMEM;
	hooked->handler = hook->handler;
	hook->kprobe = &hooked->probe;
	hook->misses_reported = 0;
	hook->kprobe->symbol_name = hook->name;
	hook->kprobe->pre_handler = call_handler;
	err = register_kprobe(hook->kprobe);
	if (err)
		kfree(hook->kprobe);
	return err;
}

/*
 * An oops in a handler, as a bad argument to printk() causes, leaves its CPU pointing
 * to the kprobe for good. So after any oops, kprobes are not freed.
 */
static void detach_kprobe(struct canopy_hook *hook)
{
	canopy_kprobe_remove(hook->kprobe);
	if (test_taint(TAINT_DIE))
		kmemleak_not_leak(hook->kprobe);
	else
		kfree(hook->kprobe);
}

int canopy_source_attach(struct canopy_source *source)
{
	struct canopy_hook *hook;

	for (hook = source->hooks; hook < source->hooks + source->hook_count; hook++) {
		int err = hook->handler ? attach_kprobe(hook) : attach_tracepoint(hook);

		if (err == -ENOMEM)
			return err;
		hook->attached = !err;
	}
	return 0;
}

void canopy_source_detach(struct canopy_source *source)
{
	unsigned int i = source->hook_count;

	while (i--) {
		struct canopy_hook *hook = &source->hooks[i];

		if (hook->attached && hook->handler)
			detach_kprobe(hook);
		else if (hook->attached)
			tracepoint_probe_unregister(hook->tracepoint, hook->probe,
						    (void *)hook->data);
		hook->attached = false;
	}
}

void canopy_source_report_missed(struct canopy_source *source, bool silenced)
{
	struct canopy_hook *hook;

	for (hook = source->hooks; hook < source->hooks + source->hook_count; hook++) {
		struct canopy_hook_missed missed = {};

		if (!hook->attached || !hook->handler)
			continue;
		missed.count = READ_ONCE(hook->kprobe->nmissed) - hook->misses_reported;
		if (!missed.count && !silenced)
			continue;
		hook->misses_reported += missed.count;
		strscpy_pad(missed.hook, hook->name, sizeof(missed.hook));
		canopy_record_tailed(CANOPY_RING_HISTORY, CANOPY_EVENT_hook_missed, &missed,
				     sizeof(missed), "", 0);
	}
}

static bool is_listed(const char *list, const char *name)
{
	size_t length;

	for (; *list; list += length + !!list[length]) {
		length = strcspn(list, " ");
		if (length == strlen(name) && !memcmp(list, name, length))
			return true;
	}
	return false;
}

void canopy_source_list_missing(const struct canopy_source *source, bool silenced, char *list,
				size_t size)
{
	const struct canopy_hook *hook;

	for (hook = source->hooks; hook < source->hooks + source->hook_count; hook++) {
		size_t used = strlen(list);
		bool works = hook->attached && !(silenced && hook->handler);

		if (!works && !is_listed(list, hook->name) && used + 1 + strlen(hook->name) < size)
			scnprintf(list + used, size - used, "%s%s", used ? " " : "", hook->name);
	}
}
