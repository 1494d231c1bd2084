/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A key for a map from a trace id and a span id or token. Sixty-four bits make a clash remote. */
#ifndef MODEL_SPAN_KEY_H
#define MODEL_SPAN_KEY_H

#include <xxhash.h>

#include "base/compiler.h"

static inline u64 span_key(const u8 trace[16], u64 id)
{
	return XXH3_64bits_withSeed(trace, 16, id);
}

#endif
