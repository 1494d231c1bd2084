// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes the place of source/dump/library.c in the static reader. An ELF dump,
 * such as /proc/vmcore, is opened with no library, and so is read directly.
 */
#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "source/dump/library.h"

struct error *dump_library_open(int fd, kdump_ctx_t **library)
{
	char magic[SELFMAG];

	*library = NULL;
	if (pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return NULL;
	return error_new("the dump is kdump-compressed, and the static canopy-read reads only "
			 "ELF dumps: use the ordinary build");
}

bool dump_library_read(kdump_ctx_t *library, u64 address, void *to, size_t size)
{
	return false;
}

void kdump_free(kdump_ctx_t *library)
{
}
