/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds waits for CPython's global lock by their timing, for when no stack names it. */
#ifndef CANOPY_MODEL_PATH_INTERPRETER_H
#define CANOPY_MODEL_PATH_INTERPRETER_H

#include "model/path/history.h"

/* For a wait on a futex: who held that lock, and since when it was wanted. NULL for other waits. */
const struct track *interpreter_lock_holder(const struct history *host, const struct track *track,
					    const struct stretch *wait, u64 *from_ns);

#endif
