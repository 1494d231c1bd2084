/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names for the crashed kernel's code, without debug information: its own
 * compressed kallsyms, which VMCOREINFO locates from Linux 6.0, and the symbol
 * tables of the modules that were loaded.
 */
#ifndef SOURCE_DUMP_SYMBOLS_H
#define SOURCE_DUMP_SYMBOLS_H

#include <canopy/tables.h>

#include "source/dump/kernel.h"
#include "symbol/kallsyms.h"

/* Adds nothing if it fails. */
must_check struct error *dump_symbols_read(struct kallsyms *table,
					   const struct dump_kernel *kernel);

/*
 * From the file that @options name, moved to where KASLR put the kernel, whose
 * init_uts_ns was at @uts_address. Another kernel's file is refused.
 */
must_check struct error *dump_symbols_import(struct kallsyms *table,
					     const struct dump_kernel *kernel, u64 uts_address,
					     const struct source_options *options);

/* Adds as many as the dump holds. */
void dump_symbols_add_module(struct kallsyms *table, const struct paging *paging,
			     const struct canopy_module_entry *module);

#endif
