/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where results go: a file, or standard output. Writers append to @buffer and
 * call sink_drain() now and then. The first failure is kept for sink_close().
 */
#ifndef BASE_SINK_H
#define BASE_SINK_H

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

struct sink {
	struct buffer buffer;
	const char *name;
	int fd;
	int errnum; /* once set, further output is discarded */
	u64 written;
	u64 most; /* 0, or the bytes beyond which it fails with ENOSPC */
	bool owned;
	bool terminal;
	bool colour; /* a terminal, and NO_COLOR is not set */
};

/* NULL or "-" is standard output. @path must outlive the sink. */
must_check struct error *sink_open(struct sink *sink, const char *path, mode_t mode);
void sink_flush(struct sink *sink);
must_check struct error *sink_close(struct sink *sink);

static inline void sink_drain(struct sink *sink)
{
	if (sink->buffer.size >= (size_t)256 * 1024)
		sink_flush(sink);
}

#endif
