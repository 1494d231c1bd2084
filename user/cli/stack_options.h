/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of every verb that names stacks or writes a recording. */
#ifndef CLI_STACK_OPTIONS_H
#define CLI_STACK_OPTIONS_H

#include "cli/verb.h"
#include "model/stack.h"

extern const struct option_spec stack_options[]; /* --symbols --inlines --lines --mangled */

/* stacks_new() as the command line asks. The verb need not list the options. */
must_check struct error *stacks_from_args(struct stacks **stacks, const struct args *args,
					  struct trace *trace, bool bounded);

#endif
