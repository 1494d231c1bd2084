// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>
#include <linux/jiffies.h>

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

#ifdef CONFIG_KPROBES_ON_FTRACE
static void ignore_call(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			canopy_ftrace_regs_t *regs)
{
}

/*
 * While ftrace is off, removing a site's last user leaves it marked as needing registers. When
 * ftrace is on again and has no user left, the kernel finds the mark, warns, and gives ftrace up
 * for good. It does clear the mark when the last user of registers goes and another user stays.
 * That takes grace periods, so it is done only on a host that uses the switches, and for many
 * sites at once. Until then the keeper is a user, so the kernel does not look.
 */
static struct ftrace_ops keeper = { .func = ignore_call };
static struct ftrace_ops clearer = { .func = ignore_call, .flags = FTRACE_OPS_FL_SAVE_REGS };
static bool filtered, keeping;

static void keep_site(const struct kprobe *probe)
{
	unsigned long site = (unsigned long)probe->addr;

	if (!(probe->flags & KPROBE_FLAG_FTRACE) || (probe->flags & KPROBE_FLAG_GONE) ||
	    !READ_ONCE(ever_switched_off))
		return;
	filtered = true;
	if (!ftrace_set_filter_ip(&clearer, site, 0, 0) &&
	    !ftrace_set_filter_ip(&keeper, site, 0, 0) && !keeping)
		keeping = !register_ftrace_function(&keeper);
}

void canopy_kprobes_settle(void)
{
	if (!filtered)
		return;
	if (keeping && !register_ftrace_function(&clearer))
		unregister_ftrace_function(&clearer);
	if (keeping)
		unregister_ftrace_function(&keeper);
	/* An empty filter takes no memory. Older kernels do not export ftrace_free_filter(). */
	ftrace_set_filter(&clearer, NULL, 0, true);
	ftrace_set_filter(&keeper, NULL, 0, true);
	filtered = keeping = false;
}
#else
static void keep_site(const struct kprobe *probe)
{
}

void canopy_kprobes_settle(void)
{
}
#endif

/* The canary may know of a switch that no hook saw. */
static void before_removal(const struct kprobe *site)
{
	canopy_kprobes_are_silenced();
	keep_site(site);
}

/* The first use of a switch may come during the removal, so the site is offered again. */
void canopy_kprobe_remove(struct kprobe *probe)
{
	struct kprobe site = *probe;

	before_removal(&site);
	unregister_kprobe(probe);
	keep_site(&site);
}

void canopy_kretprobe_remove(struct kretprobe *probe)
{
	struct kprobe site = probe->kp;

	before_removal(&site);
	unregister_kretprobe(probe);
	keep_site(&site);
}
