/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of every verb that uses a store. */
#ifndef CLI_STORE_OPTIONS_H
#define CLI_STORE_OPTIONS_H

#include "cli/verb.h"
#include "store/store.h"

/* --store --credentials --ca-file --timeout */
extern const struct option_spec store_option_specs[];

/* What the command line asks for; @where is the last --store. */
struct store_options store_options_from(const struct args *args);

#endif
