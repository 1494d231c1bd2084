/* SPDX-License-Identifier: GPL-2.0-only */
/* Sets up a monotonic hrtimer, in whichever way this kernel has. */
#ifndef TESTS_MODULE_TIMER_H
#define TESTS_MODULE_TIMER_H

#include <linux/hrtimer.h>

#include "../../kmod/features.h"

static inline void prepare_timer(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 enum hrtimer_mode mode)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

#endif
