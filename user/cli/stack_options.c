// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/stack_options.h"

#include <errno.h>
#include <sys/stat.h>

const struct option_spec stack_options[] = {
	{ "symbols", 0, OPTION_TEXT, "DIR",
	  "look here too for programs and debug files; repeatable" },
	{ "inlines", 0, OPTION_FLAG, NULL,
	  "give inlined calls frames of their own; needs debug info" },
	{ "lines", 0, OPTION_FLAG, NULL, "give each frame's file and line; needs debug info" },
	{ "mangled", 0, OPTION_FLAG, NULL, "leave C++ and Rust names mangled" },
	{ 0 },
};

struct error *stacks_from_args(struct stacks **stacks, const struct args *args, struct trace *trace,
			       bool bounded)
{
	autofree const char **dirs = xcalloc(args->options.count + 1, sizeof(*dirs));
	struct stack_options options = { .symbol_dirs = dirs,
					 .inlines = args_has(args, "inlines"),
					 .lines = args_has(args, "lines"),
					 .mangled = args_has(args, "mangled"),
					 .bounded = bounded };
	struct stat status;

	for (size_t i = 0; (dirs[i] = args_nth(args, "symbols", i)); i++) {
		if (stat(dirs[i], &status))
			return error_system(errno, "--symbols %s", dirs[i]);
		if (!S_ISDIR(status.st_mode))
			return error_usage("--symbols %s: give the directory that holds the file",
					   dirs[i]);
	}
	*stacks = stacks_new(trace, &options);
	return NULL;
}
