// SPDX-License-Identifier: GPL-2.0-only
/* These probes run in the interrupt that they describe, and write no record. */
#include <linux/interrupt.h>
#include <trace/events/irq.h>
#include <trace/events/net.h>
#include <trace/events/timer.h>

#include "cause.h"
#include "sources.h"

DEFINE_PER_CPU(struct canopy_cause, canopy_soft_cause);
DEFINE_PER_CPU(struct canopy_cause, canopy_hard_cause);

static void on_softirq(void *unused, unsigned int vec)
{
	static const u8 causes[NR_SOFTIRQS] = {
		[TIMER_SOFTIRQ] = CANOPY_WAKE_TIMER,
		[NET_TX_SOFTIRQ] = CANOPY_WAKE_NETWORK,
		[NET_RX_SOFTIRQ] = CANOPY_WAKE_NETWORK,
	};

	raw_cpu_write(canopy_soft_cause.kind, causes[vec]);
}

/* The last packet's flow says nothing about this one. */
static void on_packet(void *unused, struct sk_buff *skb)
{
	raw_cpu_write(canopy_soft_cause.kind, CANOPY_WAKE_NETWORK);
}

static void on_handler(void *unused, int irq, struct irqaction *action)
{
	raw_cpu_write(canopy_hard_cause.kind, CANOPY_WAKE_DEVICE);
}

/* IPIs have no entry here, so each hard cause is also cleared at its end. */
static void on_handler_end(void *unused, int irq, struct irqaction *action, int result)
{
	raw_cpu_write(canopy_hard_cause.kind, CANOPY_WAKE_NONE);
}

static void on_timer(void *unused, struct hrtimer *timer, ktime_t *now)
{
	canopy_cause_set(CANOPY_WAKE_TIMER, 0);
}

static void on_timer_end(void *unused, struct hrtimer *timer)
{
	canopy_cause_set(CANOPY_WAKE_NONE, 0);
}

static void forget_causes(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(canopy_soft_cause, cpu).kind = CANOPY_WAKE_NONE;
		per_cpu(canopy_hard_cause, cpu).kind = CANOPY_WAKE_NONE;
	}
}

static struct canopy_hook hooks[] = {
	TRACE_HOOK(softirq_entry, on_softirq),	       TRACE_HOOK(netif_receive_skb, on_packet),
	TRACE_HOOK(irq_handler_exit, on_handler_end),  TRACE_HOOK(irq_handler_entry, on_handler),
	TRACE_HOOK(hrtimer_expire_exit, on_timer_end), TRACE_HOOK(hrtimer_expire_entry, on_timer),
};

struct canopy_source canopy_cause_source = {
	SOURCE(CANOPY_GROUP_SCHED, hooks),
	.stopped = forget_causes,
};
