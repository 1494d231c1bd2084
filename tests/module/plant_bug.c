// SPDX-License-Identifier: GPL-2.0-only
/* Commits one fault of each kind that the debug kernel should report. */
#include <linux/module.h>
#include <linux/slab.h>

static DEFINE_SPINLOCK(first);
static DEFINE_SPINLOCK(second);

static unsigned int beyond = 40;
module_param(beyond, uint, 0);

static void nest(spinlock_t *outer, spinlock_t *inner)
{
	spin_lock(outer);
	spin_lock(inner);
	might_sleep();
	spin_unlock(inner);
	spin_unlock(outer);
}

static int __init plant_bug_init(void)
{
	char *block = kzalloc(beyond, GFP_KERNEL);
	unsigned int i;

	if (!block)
		return -ENOMEM;
	nest(&first, &second);
	nest(&second, &first);
	pr_info("%d %u\n", READ_ONCE(block[beyond]), 1U << beyond);
	/* Several, as a stale pointer on a stack can hide one. */
	for (i = 0; i < 20 && block; i++)
		block = kzalloc(beyond, GFP_KERNEL);
	return 0;
}
module_init(plant_bug_init);

static void __exit plant_bug_exit(void)
{
}
module_exit(plant_bug_exit);

MODULE_DESCRIPTION("Canopy test: faults for the kernel's checkers to find");
MODULE_LICENSE("GPL");
