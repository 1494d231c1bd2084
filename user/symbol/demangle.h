/* SPDX-License-Identifier: GPL-2.0-or-later */
/* C++ and Rust names as their authors wrote them, without parameters or hashes. */
#ifndef SYMBOL_DEMANGLE_H
#define SYMBOL_DEMANGLE_H

#include "base/buffer.h"

/* Appends to @out. Any other name, or one that would swell beyond reason, goes as it is. */
void demangle(struct buffer *out, const char *name);

#endif
