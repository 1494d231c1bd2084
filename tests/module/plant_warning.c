// SPDX-License-Identifier: GPL-2.0-only
/* Warns when loaded, to show that a kernel warning fails the test that caused it. */
#include <linux/bug.h>
#include <linux/module.h>

static int __init plant_warning_init(void)
{
	WARN(1, "planted warning\n");
	return 0;
}
module_init(plant_warning_init);

static void __exit plant_warning_exit(void)
{
}
module_exit(plant_warning_exit);

MODULE_DESCRIPTION("Canopy test: a planted kernel warning");
MODULE_LICENSE("GPL");
