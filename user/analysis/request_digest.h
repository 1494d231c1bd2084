/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A critical path in as few lines as a person will read. Long segments keep
 * their place. Between two of them, the short ones are summed by what they say,
 * so that a hundred turns on a shared CPU make two lines. What is still too
 * small goes to a remainder: the lines and the remainder sum to the path.
 */
#ifndef ANALYSIS_REQUEST_DIGEST_H
#define ANALYSIS_REQUEST_DIGEST_H

#include "model/request_path.h"

struct digest_line {
	struct segment segment; /* the longest piece, with the first's start and the sum of all */
	u64 longest_ns;
	u32 pieces; /* that are apart from each other */
	u64 end_ns; /* of the last */
};

/* Starts as { 0 }, and ends with vec_free() of @lines. */
struct digest {
	VEC(struct digest_line) lines;
	u64 rest_ns;
	u64 rest_pieces;
};

void request_digest(const struct segments *path, struct digest *digest);

#endif
