/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Pages of one plain dump file, through libkdumpfile. The library can crash on
 * a damaged header or note, so a child process opens the file first.
 */
#ifndef SOURCE_DUMP_LIBRARY_H
#define SOURCE_DUMP_LIBRARY_H

#include <libkdumpfile/kdumpfile.h>

#include "base/error.h"

/* @fd stays the caller's. Free the result with kdump_free(). */
must_check struct error *dump_library_open(int fd, kdump_ctx_t **library);

bool dump_library_read(kdump_ctx_t *library, u64 address, void *to, size_t size);

#endif
