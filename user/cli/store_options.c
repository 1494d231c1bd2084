// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/store_options.h"

const struct option_spec store_option_specs[] = {
	{ "store", 0, OPTION_TEXT, "WHERE", "an SQLite file, or http[s]://HOST:PORT/DATABASE" },
	{ "credentials", 0, OPTION_TEXT, "FILE", "holds USER:PASSWORD for ClickHouse" },
	{ "ca-file", 0, OPTION_TEXT, "FILE", "the authorities to trust for https" },
	{ "timeout", 0, OPTION_DURATION, "T", "the longest wait for the store (1m)" },
	{ 0 },
};

struct store_options store_options_from(const struct args *args)
{
	return (struct store_options){
		.where = args_text(args, "store", NULL),
		.credentials = args_text(args, "credentials", NULL),
		.ca_file = args_text(args, "ca-file", NULL),
		.timeout_ns = args_number(args, "timeout", 0),
	};
}
