/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one way for a verb to get requests: from recordings, dumps, the live
 * rings, files of spans or a command, in any mixture. Loss, repairs and skew
 * are reported as notices. Segments come from request_path().
 */
#ifndef CLI_REQUEST_INPUT_H
#define CLI_REQUEST_INPUT_H

#include "cli/verb.h"
#include "model/request_path.h"

/* --name, --label, --port and --fix-skew. A verb lists these beside input.h's options. */
extern const struct option_spec request_options[];

/* Starts as { 0 }. */
struct request_input {
	struct request_set set;
	struct request_sources *sources;
};

/*
 * Reads @count @paths, or with none captures around the command of @args.
 * Finding no request is not an error.
 */
must_check struct error *request_input_load(struct request_input *input, const struct args *args,
					    const char *const *paths, size_t count);
void request_input_free(struct request_input *input);

#endif
