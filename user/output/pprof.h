/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A profile in pprof's format, gzipped. Each sample has its count and, unless
 * that is all there is, its weight; and its labels. Values are whole numbers,
 * rounded so that their sum is the profile's.
 */
#ifndef OUTPUT_PPROF_H
#define OUTPUT_PPROF_H

#include "base/sink.h"
#include "report/profile.h"

/* @wall_ns is when the profile began, since the epoch, or 0. In a pair, before is negative. */
must_check struct error *pprof_write(struct sink *out, const struct profile *profile, u64 wall_ns);

#endif
