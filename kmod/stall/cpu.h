/* SPDX-License-Identifier: GPL-2.0-only */
/* Stretches in which a CPU took no interrupt, would not switch tasks, or ran a real-time one. */
#ifndef CANOPY_STALL_CPU_H
#define CANOPY_STALL_CPU_H

#include <linux/sched.h>
#include <canopy/tables.h>

struct canopy_stuck_cpu {
	u64 from, to;
	u32 tid, pid;
	u8 reason; /* CANOPY_WAIT_IRQS_OFF, CANOPY_WAIT_PREEMPT_OFF, or for a run CANOPY_WAIT_CPU */
	bool kernel, realtime;
	char comm[TASK_COMM_LEN];
	u64 frames[CANOPY_STALL_FRAMES];
};

/* The latest stretch, if it is new or has grown since the last call. Only for the scan's thread. */
bool canopy_cpu_take_stuck(unsigned int cpu, struct canopy_stuck_cpu *stuck);

/* The same for an unbroken run of a real-time task, which has no frames. */
bool canopy_cpu_take_realtime(unsigned int cpu, struct canopy_stuck_cpu *run);

/* For how long in all the hypervisor has kept this CPU from running. */
u64 canopy_cpu_steal_ns(unsigned int cpu);

#endif
