// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace/meaning.h"

/* The Makefile draws these from the system's <asm/unistd_*.h>. */
static const char *const native[] = {
#include "syscalls_64.h"
};

static const char *const compat32[] = {
#include "syscalls_32.h"
};

const char *syscall_name(u32 number, bool compat)
{
	if (compat)
		return number < ARRAY_SIZE(compat32) ? compat32[number] : NULL;
	return number < ARRAY_SIZE(native) ? native[number] : NULL;
}
