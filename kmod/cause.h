/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the interrupt on this CPU is doing, so that a wake-up from inside it can
 * say why it happened. The entry to each handler resets it; the block and TCP
 * probes make it exact.
 */
#ifndef CANOPY_CAUSE_H
#define CANOPY_CAUSE_H

#include <linux/percpu.h>
#include <linux/preempt.h>

#include <canopy/events.h>

struct canopy_cause {
	u32 kind; /* enum canopy_wake_cause */
	u32 source; /* a flow or a device */
};

/* A hard interrupt can arrive inside a soft one. */
DECLARE_PER_CPU(struct canopy_cause, canopy_soft_cause);
DECLARE_PER_CPU(struct canopy_cause, canopy_hard_cause);

/* Any context; does nothing in a task. */
static __always_inline void canopy_cause_set(enum canopy_wake_cause kind, u32 source)
{
	if (hardirq_count()) {
		raw_cpu_write(canopy_hard_cause.kind, kind);
		raw_cpu_write(canopy_hard_cause.source, source);
	} else if (in_serving_softirq()) {
		raw_cpu_write(canopy_soft_cause.kind, kind);
		raw_cpu_write(canopy_soft_cause.source, source);
	}
}

/* In an interrupt. */
static __always_inline struct canopy_cause canopy_cause_get(void)
{
	return *(hardirq_count() ? raw_cpu_ptr(&canopy_hard_cause) :
				   raw_cpu_ptr(&canopy_soft_cause));
}

#endif
