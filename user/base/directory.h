/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes directories as `mkdir -p` does. */
#ifndef BASE_DIRECTORY_H
#define BASE_DIRECTORY_H

#include <sys/types.h>

#include "base/error.h"

/* Only the last gets @mode. One that is there already is left as it is. */
must_check struct error *directory_make(const char *path, mode_t mode);

#endif
