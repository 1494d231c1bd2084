/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host can silence every kprobe at a function's entry, with kernel.ftrace_enabled=0 or
 * debugfs's kprobes/enabled, and nobody is told. All of this is under the capture lock.
 */
#ifndef CANOPY_CONTROL_KPROBES_H
#define CANOPY_CONTROL_KPROBES_H

#include <linux/kprobes.h>

/* Tries a kprobe of its own. False while nothing is armed, as that one is not attached. */
bool canopy_kprobes_are_silenced(void);

/* Since the last call, for however short a time. */
bool canopy_kprobes_were_switched_off(void);

/* These stand in for unregister_kprobe() and unregister_kretprobe(). */
void canopy_kprobe_remove(struct kprobe *probe);
void canopy_kretprobe_remove(struct kretprobe *probe);

/* Must follow one or more of those, before the capture lock is dropped. */
void canopy_kprobes_settle(void);

#endif
