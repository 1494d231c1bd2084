// SPDX-License-Identifier: GPL-2.0-only
/* A write to the parameter "now" sleeps in a function of this module. */
#include <linux/delay.h>
#include <linux/module.h>

static noinline void planted_sleep(void)
{
	msleep(20);
	barrier();
}

static int set_now(const char *text, const struct kernel_param *parameter)
{
	planted_sleep();
	return 0;
}

static const struct kernel_param_ops now_ops = { .set = set_now };
module_param_cb(now, &now_ops, NULL, 0200);

MODULE_DESCRIPTION("Sleeps in a known function, for Canopy's tests");
MODULE_LICENSE("GPL");
