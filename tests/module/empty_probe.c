// SPDX-License-Identifier: GPL-2.0-only
/* Attaches a probe that does nothing to the named tracepoints: what no tracer can go below. */
#include <linux/module.h>
#include <linux/tracepoint.h>

static char *names[8];
static int count;
module_param_array(names, charp, &count, 0);

static void nothing(void *unused)
{
}

static void visit(struct tracepoint *tracepoint, void *attach)
{
	if (match_string((const char *const *)names, count, tracepoint->name) < 0)
		return;
	if (attach)
		tracepoint_probe_register(tracepoint, nothing, NULL);
	else
		tracepoint_probe_unregister(tracepoint, nothing, NULL);
}

static int __init empty_init(void)
{
	for_each_kernel_tracepoint(visit, names);
	return 0;
}

static void __exit empty_exit(void)
{
	for_each_kernel_tracepoint(visit, NULL);
	tracepoint_synchronize_unregister();
}

module_init(empty_init);
module_exit(empty_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("An empty tracepoint probe");
