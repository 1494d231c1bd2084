// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jiffies.h>
#include <linux/kprobes.h>

#include "arch/arch.h"
#include "compat.h"
#include "control/kprobes.h"
#include "control/sources.h"

static bool canary_hit;
static int switched_off;
/*
 * A write to a switch is seen as it begins, and one that switches back on is not seen at all.
 * So after the first, ftrace may be off at any moment, whatever the canary has just said.
 */
static bool ever_switched_off;

static int on_canary(struct kprobe *probe, struct pt_regs *regs)
{
	WRITE_ONCE(canary_hit, true);
	return 0;
}

static void note_setting(char first)
{
	if (first == '1' || first == 'y' || first == 'Y')
		return;
	WRITE_ONCE(switched_off, 1);
	WRITE_ONCE(ever_switched_off, true);
}

/* kernel.ftrace_enabled is read or written. */
static int __maybe_unused on_sysctl(struct kprobe *probe, struct pt_regs *regs)
{
	char first;

	if ((int)regs_get_kernel_argument(regs, 1) &&
	    canopy_peek(first, (char *)regs_get_kernel_argument(regs, 2)))
		note_setting(first);
	return 0;
}

/* kprobes/enabled in debugfs is written. */
static int __maybe_unused on_debugfs(struct kprobe *probe, struct pt_regs *regs)
{
	char first;

	if (!canopy_arch_read_user(&first, regs_get_kernel_argument(regs, 1), 1))
		note_setting(first);
	return 0;
}

/* They are detached from the last to the first, so the sysctl is watched until the end. */
static struct canopy_hook hooks[] = {
#if defined(CONFIG_KPROBES_ON_FTRACE) && defined(CONFIG_SYSCTL)
	KPROBE_HOOK(ftrace_enable_sysctl, on_sysctl),
#endif
#ifdef CONFIG_DEBUG_FS
	KPROBE_HOOK(write_enabled_file_bool, on_debugfs),
#endif
	/* Every kernel exports this function, which has no effects, and hardly ever calls it. */
	KPROBE_HOOK(clock_t_to_jiffies, on_canary),
};

struct canopy_source canopy_canary_source = { SOURCE(CANOPY_GROUP_MARK, hooks) };

bool canopy_kprobes_are_silenced(void)
{
	if (!hooks[ARRAY_SIZE(hooks) - 1].attached)
		return false;
	WRITE_ONCE(canary_hit, false);
	clock_t_to_jiffies(0);
	if (READ_ONCE(canary_hit))
		return false;
	WRITE_ONCE(ever_switched_off, true);
	return true;
}

bool canopy_kprobes_were_switched_off(void)
{
	return xchg(&switched_off, 0);
}

bool canopy_kprobes_may_be_off(void)
{
	return READ_ONCE(ever_switched_off);
}
