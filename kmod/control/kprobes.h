/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host can silence every kprobe at a function's entry, with kernel.ftrace_enabled=0 or
 * debugfs's kprobes/enabled, and nobody is told. All of this is under the capture lock.
 */
#ifndef CANOPY_CONTROL_KPROBES_H
#define CANOPY_CONTROL_KPROBES_H

#include <linux/types.h>

/* Tries a kprobe of its own. False while nothing is armed, as that one is not attached. */
bool canopy_kprobes_are_silenced(void);

/* Since the last call, for however short a time. */
bool canopy_kprobes_were_switched_off(void);

/* True from the host's first use of a switch. */
bool canopy_kprobes_may_be_off(void);

#endif
