/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the running module's anchor in a dump, or says why there is none. The
 * page tables usually lead to it within a few thousand pages; where they do
 * not, every page that the dump holds is looked at.
 */
#ifndef SOURCE_DUMP_ANCHOR_H
#define SOURCE_DUMP_ANCHOR_H

#include <canopy/ring.h>

#include "source/dump/kernel.h"

/* With @earlier_boot, it looks for leftovers instead, and turns @kernel into theirs. */
must_check struct error *dump_anchor_find(struct dump_kernel *kernel, bool earlier_boot,
					  struct canopy_anchor *anchor);

#endif
