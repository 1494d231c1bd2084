/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes kprobes away without harm to an ftrace that is switched off. Under the capture lock. */
#ifndef CANOPY_CONTROL_UNPROBE_H
#define CANOPY_CONTROL_UNPROBE_H

#include <linux/kprobes.h>

/* These stand in for unregister_kprobe() and unregister_kretprobe(). */
void canopy_kprobe_remove(struct kprobe *probe);
void canopy_kretprobe_remove(struct kretprobe *probe);

/* Must follow one or more of those, before the capture lock is dropped. */
void canopy_kprobes_settle(void);

#endif
