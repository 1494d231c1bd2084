// SPDX-License-Identifier: GPL-2.0-only
/* A write to the parameter "storm_ms" floods the writer's CPU with slow timer interrupts. */
#include <linux/hrtimer.h>
#include <linux/module.h>

#include "timer.h"

#define HANDLER_NS (8 * NSEC_PER_MSEC)
#define PAUSE_NS (500 * NSEC_PER_USEC)

static struct hrtimer timer;
static u64 left_ns;
static unsigned long spent_ns;
module_param(spent_ns, ulong, 0444);

static enum hrtimer_restart rage(struct hrtimer *unused)
{
	u64 start = ktime_get_ns(), took;

	while ((took = ktime_get_ns() - start) < HANDLER_NS)
		cpu_relax();
	spent_ns += took;
	left_ns -= min(left_ns, took);
	hrtimer_set_expires(&timer, ktime_add_ns(ktime_get(), PAUSE_NS));
	return left_ns ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static int set_storm(const char *text, const struct kernel_param *parameter)
{
	unsigned int ms;
	int err = kstrtouint(text, 10, &ms);

	if (err)
		return err;
	hrtimer_cancel(&timer);
	left_ns = (u64)ms * NSEC_PER_MSEC;
	hrtimer_start(&timer, PAUSE_NS, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static const struct kernel_param_ops storm_ops = { .set = set_storm };
module_param_cb(storm_ms, &storm_ops, NULL, 0200);

static int __init plant_storm_init(void)
{
	prepare_timer(&timer, rage, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static void __exit plant_storm_exit(void)
{
	hrtimer_cancel(&timer);
}

module_init(plant_storm_init);
module_exit(plant_storm_exit);
MODULE_DESCRIPTION("Makes an interrupt storm of a known length, for Canopy's tests");
MODULE_LICENSE("GPL");
