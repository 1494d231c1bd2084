/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gets a dump into the form that it can be read in: one plain file that can
 * seek. A dump that is flattened, compressed on top or piped needs a temporary
 * copy for that. The copy has no name, is sparse, and goes when it is closed.
 */
#ifndef SOURCE_DUMP_UNPACK_H
#define SOURCE_DUMP_UNPACK_H

#include "source/source.h"

bool dump_is_flattened(const struct source_file *file);

/* @plain is a new descriptor. If the copy stops early, @fault is set to the reason. */
must_check struct error *dump_unpack(struct source_file *file, int *plain, char **fault);

#endif
