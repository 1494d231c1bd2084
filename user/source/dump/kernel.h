/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel that was running when a dump was made: its VMCOREINFO and its page
 * tables. A hypervisor's dump may lack the note; the text is then found in
 * memory, and told from an earlier boot's by the CPUs' own page tables.
 */
#ifndef SOURCE_DUMP_KERNEL_H
#define SOURCE_DUMP_KERNEL_H

#include "source/dump/paging.h"

struct dump_kernel {
	struct paging paging;
	char *vmcoreinfo; /* NULL if there is none */
	bool earlier; /* not the one that was running */
};

void dump_kernel_find(struct dump_kernel *kernel, struct core *core);

/* Changes to the earlier kernel whose init_uts_ns was at @uts_address, as far as it is left. */
void dump_kernel_go_back(struct dump_kernel *kernel, u64 uts_address);

/* Whether QEMU found this CPU in that kernel. After a kexec, some are in another. */
bool dump_kernel_runs_on(const struct dump_kernel *kernel, size_t cpu);

void dump_kernel_free(struct dump_kernel *kernel);

/* A copy of what follows "@key=", or of "". */
char *dump_kernel_text(const struct dump_kernel *kernel, const char *key);

/* The address in "SYMBOL(@name)=", or 0. */
u64 dump_kernel_symbol(const struct dump_kernel *kernel, const char *name);

#endif
