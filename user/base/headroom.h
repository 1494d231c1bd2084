/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much more memory this process can take before the kernel kills something to find it. */
#ifndef BASE_HEADROOM_H
#define BASE_HEADROOM_H

#include "base/compiler.h"

/*
 * The least of what the machine has available and what each enclosing cgroup has left, counting
 * cached files as free and swap as absent. @root holds proc and sys; "" is this machine's.
 */
u64 memory_headroom(const char *root);

#endif
