/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a process sees a file that is known only by its place in its file system. */
#ifndef SYMBOL_MOUNTS_H
#define SYMBOL_MOUNTS_H

#include <sys/types.h>

#include "base/compiler.h"

/* For process @pid, or for this one with 0. To be freed; NULL if no mount shows it. */
char *mounted_path(u32 pid, dev_t device, const char *path);

#endif
