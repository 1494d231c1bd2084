// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>

#include "compat.h"
#include "control/kprobes.h"
#include "control/unprobe.h"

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
	    !canopy_kprobes_may_be_off())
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
