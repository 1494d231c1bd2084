/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out from a command line which files, or which parts of them, are the two sides. */
#ifndef CLI_DIFF_SIDES_H
#define CLI_DIFF_SIDES_H

#include "cli/diff_input.h"

/* Reads both sides into @input, and appends to @names what to call each. */
must_check struct error *diff_read_sides(struct diff_input *input, struct buffer names[2]);

#endif
